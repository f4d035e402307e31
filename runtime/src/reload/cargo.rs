//! Building the running program again, as it was built.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};

/// Runs its arguments in the shell's place, and ends the whole process group once its input is closed. That happens
/// however the game ends, so no compiler outlives it.
const WATCHDOG: &str = r#"exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&-"#;

/// What was known when the program's crate was compiled.
#[derive(Clone, Copy, Debug)]
pub struct Origin {
    /// The path of Cargo.
    pub cargo: &'static str,
    /// Where the package's manifest lies.
    pub manifest_folder: &'static str,
    /// Those of the package that are on.
    pub features: &'static [&'static str],
    /// The one that Cargo was given, if any.
    pub targets: &'static [&'static str],
}

pub(super) struct Recipe {
    origin: Origin,
    pub(super) program: PathBuf,
    pub(super) target_folder: PathBuf,
    arguments: Vec<OsString>,
    /// Cargo finds its configuration from there.
    pub(super) folder: PathBuf,
}

/// Kiln's features that are on, in case they were asked for on the command line.
fn kilns_features(manifest: &Path) -> impl Iterator<Item = &'static str> + use<> {
    macro_rules! that_are_on {
        ($($name:literal)*) => { [$(cfg!(feature = $name).then_some(concat!("kiln-ecs/", $name))),*] };
    }
    let features = that_are_on!(
        "baking" "cli" "explorer" "gltf" "ldtk" "live" "portable-simd" "reflect" "reload" "serde" "tiled" "tracing"
    );
    // Cargo refuses them if the package has Kiln under another name, or through an engine.
    let names_kiln = |line: &str| {
        line.split([' ', '=', '.']).next() == Some("kiln-ecs") || line.ends_with("dependencies.kiln-ecs]")
    };
    let is_dependency = std::fs::read_to_string(manifest).is_ok_and(|text| text.lines().any(names_kiln));
    features.into_iter().flatten().filter(move |_| is_dependency)
}

impl Recipe {
    /// Reads the rest from the program's path, which is `TARGET_FOLDER/[TARGET/]PROFILE/[examples/]NAME`.
    pub(super) fn new(origin: Origin, program: &Path) -> Result<Self> {
        let is_example = program.parent().is_some_and(|folder| folder.ends_with("examples"));
        let profile_folder = program.ancestors().nth(1 + usize::from(is_example));
        let target_folder =
            profile_folder.and_then(|folder| folder.ancestors().nth(1 + origin.targets.len()));
        let manifest = Path::new(origin.manifest_folder).join("Cargo.toml");
        let is_cargos = manifest.exists() && program.with_extension("d").exists();
        let (Some(name), Some(profile), Some(target_folder), true) =
            (program.file_stem(), profile_folder.and_then(Path::file_name), target_folder, is_cargos)
        else {
            let message =
                format!("`{}` cannot be rebuilt, since it is not where Cargo built it", program.display());
            return Err(Error::new(ErrorKind::Setup, message).with_help("start it with `cargo run`"));
        };
        let features: Vec<_> = origin.features.iter().copied().chain(kilns_features(&manifest)).collect();
        let options = [
            ("--manifest-path", manifest.into_os_string()),
            ("--target-dir", target_folder.into()),
            ("--profile", if profile == "debug" { "dev".into() } else { profile.into() }),
            (if is_example { "--example" } else { "--bin" }, name.into()),
            ("--features", features.join(",").into()),
        ];
        let targets = origin.targets.iter().map(|target| ("--target", target.into()));
        let options = options.into_iter().chain(targets).flat_map(|(flag, value)| [flag.into(), value]);
        let arguments = ["build", "--quiet", "--color=never", "--no-default-features"].map(OsString::from);
        Ok(Self {
            origin,
            program: program.to_owned(),
            target_folder: target_folder.to_owned(),
            arguments: arguments.into_iter().chain(options).collect(),
            folder: origin.manifest_folder.into(),
        })
    }

    /// Gives what Cargo said, if it failed.
    pub(super) fn build(&self) -> Result<(), String> {
        let mut command = Command::new("sh");
        command
            .args(["-c", WATCHDOG, "sh", self.origin.cargo])
            .args(&self.arguments)
            .current_dir(&self.folder);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped());
        // `cargo run` sets these for the game. A build script that watches one would take it for a change.
        for (name, _) in std::env::vars_os() {
            let is_for_game = |name: &str| {
                ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| name.starts_with(start))
            };
            if name.to_str().is_some_and(is_for_game) {
                command.env_remove(name);
            }
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);

        let mut cargo = command.spawn().map_err(|error| format!("cannot run Cargo: {error}"))?;
        let _lifeline = cargo.stdin.take();
        let mut said = Vec::new();
        cargo.stderr.take().map(|mut stderr| stderr.read_to_end(&mut said));
        match cargo.wait() {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => Err(String::from_utf8_lossy(&said).trim_end().to_owned()),
            Err(error) => Err(format!("cannot wait for Cargo: {error}")),
        }
    }
}
