//! `reload_code!`, which records the Cargo command that is building the program.

use proc_macro2::TokenStream;
use quote::quote;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System, UpdateKind};

use crate::compiler;
use crate::support::runtime;

pub(crate) fn expand(input: TokenStream) -> syn::Result<TokenStream> {
    if input.is_empty() {
        return Err(syn::Error::new_spanned(input, "say which app to reload: `reload_code!(app)`"));
    }
    let app: syn::Expr = syn::parse2(input)?;
    let kiln = runtime();
    let (folder, arguments) = cargo_command().unwrap_or_default();
    let names_target = compiler::ARGUMENTS.iter().any(|argument| argument == "--target");
    Ok(quote! {
        (#app).__reload_code(#kiln::reload::__OriginalBuild {
            cargo: ::core::env!("CARGO"),
            manifest_folder: ::core::env!("CARGO_MANIFEST_DIR"),
            folder: #folder,
            arguments: &[#(#arguments),*],
            names_target: #names_target,
        })
    })
}

/// The working directory and the arguments of the Cargo process that started this compiler, perhaps through wrappers.
///
/// Nothing else tells which packages and features were selected, and those decide the features of every dependency.
fn cargo_command() -> Option<(String, Vec<String>)> {
    let cargo = std::fs::canonicalize(std::env::var_os("CARGO")?).ok()?;
    let always = UpdateKind::Always;
    let details =
        ProcessRefreshKind::nothing().without_tasks().with_exe(always).with_cmd(always).with_cwd(always);
    let mut system = System::new().ok()?;
    let mut id = sysinfo::get_current_pid().ok()?;
    loop {
        system.refresh_processes_specifics(ProcessesToUpdate::Some(&[id]), false, details);
        let process = system.process(id)?;
        if process.exe().and_then(|program| program.canonicalize().ok()).as_ref() == Some(&cargo) {
            let arguments =
                process.cmd().iter().skip(1).map(|argument| argument.to_string_lossy().into_owned());
            return Some((process.cwd()?.to_str()?.to_owned(), arguments.collect()));
        }
        // Windows reuses the ids of dead parents, which can close a circle.
        id = process.parent().filter(|&parent| system.process(parent).is_none())?;
    }
}
