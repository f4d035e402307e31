//! Repeating the Cargo command that built the running program.

use std::ffi::OsString;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{CompilerMessage, Message};
use kiln_ecs_base::diagnostic::{Error, ErrorKind, Result};
use lexopt::Arg;

/// A shell script that runs its arguments, and kills its whole process group once its standard input is closed. That
/// happens however the game ends, so no compiler outlives the game.
const WATCHDOG: &str = r#"exec 3<&0; (read _ <&3; kill 0) >/dev/null 2>&1 & exec "$@" </dev/null 3<&- 2>&1"#;

/// The options that choose packages, features and configuration, and so are repeated. These take a value.
const REPEATED_OPTIONS: &[&str] =
    &["-p", "--package", "--exclude", "-F", "--features", "-m", "--manifest-path", "--config", "-Z"];
/// The options that are repeated and take no value.
const REPEATED_FLAGS: &[&str] = &[
    "--workspace",
    "--all",
    "--all-features",
    "--no-default-features",
    "--ignore-rust-version",
    "--locked",
    "--offline",
    "--frozen",
];
/// The other options that take a value. The profile, target and program are read from the program's path instead.
const SKIPPED_OPTIONS: &[&str] = &[
    "--bin",
    "--example",
    "--profile",
    "--target",
    "--target-dir",
    "-j",
    "--jobs",
    "--color",
    "--message-format",
    "-C",
];

/// What `reload_code!` recorded while the program was compiled.
#[derive(Clone, Copy, Debug)]
pub struct OriginalBuild {
    /// The path of Cargo.
    pub cargo: &'static str,
    /// The folder of the package's manifest.
    pub manifest_folder: &'static str,
    /// Cargo's working directory.
    pub folder: &'static str,
    /// Cargo's arguments. Empty if they could not be found.
    pub arguments: &'static [&'static str],
    /// Whether Cargo was given a target, which adds a folder to the program's path.
    pub names_target: bool,
}

impl OriginalBuild {
    /// The original arguments that have to be repeated. `expand` gives the meaning of a subcommand that is an alias.
    fn repeated_arguments(
        &self,
        expand: impl Fn(&str) -> Option<Vec<String>>,
    ) -> Result<Vec<OsString>, lexopt::Error> {
        let mut parser =
            lexopt::Parser::from_args(self.arguments.iter().take_while(|&&argument| argument != "--"));
        let mut repeated = Vec::new();
        let mut subcommand = None;
        while let Some(argument) = parser.next()? {
            let name = match argument {
                Arg::Short(letter) => format!("-{letter}"),
                Arg::Long(name) => format!("--{name}"),
                Arg::Value(name) if subcommand.is_none() => {
                    match name.to_str().and_then(&expand) {
                        Some(alias) => {
                            let whole = alias.into_iter().map(OsString::from).chain(parser.raw_args()?);
                            parser = lexopt::Parser::from_args(whole.take_while(|argument| argument != "--"));
                        }
                        None => subcommand = Some(name),
                    }
                    continue;
                }
                // From here on, the arguments are the game's.
                Arg::Value(_) if subcommand == Some("run".into()) => break,
                Arg::Value(_) => continue,
            };
            if REPEATED_OPTIONS.contains(&&*name) {
                repeated.extend([name.into(), parser.value()?]);
            } else if REPEATED_FLAGS.contains(&&*name) {
                repeated.push(name.into());
            } else if SKIPPED_OPTIONS.contains(&&*name) {
                parser.value()?;
            } else if name.starts_with("--") {
                parser.optional_value();
            }
        }
        Ok(repeated)
    }

    /// Asks Cargo what `subcommand` is an alias for.
    fn expand_alias(&self, subcommand: &str) -> Option<Vec<String>> {
        let mut list = Command::new(self.cargo);
        let list = list.args(["--list", "--color=never"]).current_dir(self.folder).output().ok()?.stdout;
        String::from_utf8_lossy(&list).lines().find_map(|line| {
            let (name, meaning) = line.split_once(" alias: ")?;
            (name.trim() == subcommand).then(|| meaning.split_whitespace().map(String::from).collect())
        })
    }
}

/// The command that builds the program again.
pub(super) struct BuildCommand {
    original: OriginalBuild,
    arguments: Vec<OsString>,
    pub(super) program: PathBuf,
    pub(super) target_folder: PathBuf,
}

/// Why a build failed.
#[derive(Default)]
pub(super) struct BuildFailure {
    /// The errors of Cargo and the compiler.
    pub(super) text: String,
    /// The source files that the compiler's errors point at.
    pub(super) files: Vec<PathBuf>,
}

impl BuildCommand {
    /// `program` is `TARGET_FOLDER/[TARGET/]PROFILE/[examples/]NAME`.
    pub(super) fn new(original: OriginalBuild, program: &Path) -> Result<Self> {
        let refuse = |reason: &str| {
            let message = format!("`{}` cannot be rebuilt, since {reason}", program.display());
            Error::new(ErrorKind::Setup, message)
                .with_help("use `reload_code!` in the program's own crate, and start that with `cargo run`")
        };
        let is_example = program.parent().is_some_and(|folder| folder.ends_with("examples"));
        let mut folders = program.ancestors().skip(1 + usize::from(is_example));
        let profile = folders.next().and_then(Path::file_name);
        let target = original.names_target.then(|| folders.next()?.file_name()).flatten();
        let is_in_place =
            Path::new(original.manifest_folder).exists() && program.with_extension("d").exists();
        let (Some(name), Some(profile), Some(target_folder), true) =
            (program.file_stem(), profile, folders.next(), is_in_place)
        else {
            return Err(refuse("it is not where Cargo built it"));
        };
        if original.arguments.is_empty() {
            return Err(refuse("the Cargo command that built it is not known"));
        }
        let repeated = original.repeated_arguments(|subcommand| original.expand_alias(subcommand));
        let mut arguments =
            repeated.map_err(|error| refuse(&format!("its Cargo command cannot be parsed: {error}")))?;
        let options = [
            ("--target-dir", target_folder.as_os_str()),
            ("--profile", if profile == "debug" { "dev".as_ref() } else { profile }),
            (if is_example { "--example" } else { "--bin" }, name),
        ];
        let options = options.into_iter().chain(target.map(|target| ("--target", target)));
        arguments.extend(options.flat_map(|(option, value)| [option.into(), value.into()]));
        Ok(Self { original, arguments, program: program.to_owned(), target_folder: target_folder.to_owned() })
    }

    /// Runs Cargo, and waits for it.
    pub(super) fn run(&self) -> Result<(), BuildFailure> {
        let mut command = Command::new("sh");
        command.args(["-c", WATCHDOG, "sh", self.original.cargo]);
        command.args(["build", "--quiet", "--color=never", "--message-format=json"]).args(&self.arguments);
        command.current_dir(self.original.folder).stdin(Stdio::piped()).stdout(Stdio::piped());
        // `cargo run` sets these for the game. A build script that watches one of them would see a change.
        for (name, _) in std::env::vars_os() {
            let text = name.to_string_lossy();
            if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| text.starts_with(start)) {
                command.env_remove(&name);
            }
        }
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);

        let mut output = Vec::new();
        let status = command.spawn().and_then(|mut cargo| {
            // `wait` would close the input, and so set off the watchdog.
            let _input = cargo.stdin.take();
            cargo.stdout.take().map(|mut stdout| stdout.read_to_end(&mut output));
            cargo.wait()
        });
        match status {
            Ok(status) if status.success() => Ok(()),
            Ok(_) => Err(BuildFailure::from_output(&String::from_utf8_lossy(&output))),
            Err(error) => Err(BuildFailure { text: format!("cannot run Cargo: {error}"), files: Vec::new() }),
        }
    }
}

impl BuildFailure {
    fn from_output(output: &str) -> Self {
        let mut failure = Self::default();
        for message in Message::parse_stream(output.as_bytes()).flatten() {
            match message {
                Message::CompilerMessage(CompilerMessage { message, target, .. })
                    if message.level != DiagnosticLevel::Warning =>
                {
                    failure.text += &message.rendered.unwrap_or_default();
                    // The names are relative to the workspace, which is somewhere above the crate's root file.
                    let roots = target.src_path.as_std_path().ancestors();
                    let locate = |name| roots.map(|root| root.join(name)).find(|file| file.exists());
                    failure.files.extend(message.spans.iter().filter_map(|span| locate(&span.file_name)));
                }
                Message::TextLine(line) => failure.text.extend([&line, "\n"]),
                _ => {}
            }
        }
        failure.text.truncate(failure.text.trim_end().len());
        failure
    }
}

#[cfg(test)]
mod tests {
    use super::OriginalBuild;

    fn repeated(command: &'static str) -> String {
        let arguments = command.split(' ').collect::<Vec<_>>().leak();
        let build =
            OriginalBuild { cargo: "", manifest_folder: "", folder: "", arguments, names_target: false };
        let expand = |name: &str| (name == "play").then(|| ["run", "-Fdev"].map(String::from).into());
        build.repeated_arguments(expand).unwrap().join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn only_the_choice_of_packages_features_and_configuration_is_repeated() {
        assert_eq!(
            repeated("build --workspace --exclude=editor -j4 --timings=html"),
            "--workspace --exclude editor"
        );
        assert_eq!(
            repeated("--config a=1 run -rqpgame --bin b -F x/y -- -p 2"),
            "--config a=1 -p game -F x/y"
        );
        assert_eq!(repeated("run --profile quick --all-features level.ron -p 2"), "--all-features");
        assert_eq!(repeated("test ships --no-default-features"), "--no-default-features");
        assert_eq!(repeated("play -p game level.ron --locked"), "-F dev -p game");
    }
}
