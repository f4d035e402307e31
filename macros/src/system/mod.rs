//! `#[system]`, `#[system_group]` and `#[observer]`.

mod for_loops;
mod hints;
mod options;

use options::Options;
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Fields, FnArg, Item, ReturnType, Signature, Type};

use crate::compiler::is_optimised;
use crate::conditional;
use crate::support::{Errors, mentions, register, respan, runtime};

const MOST_PARAMETERS: usize = 16;

pub(crate) fn expand_system(options: TokenStream, item: TokenStream) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let mut function = match syn::parse2(item.clone()) {
        Ok(Item::Fn(function)) => function,
        Ok(other) => {
            errors.at(
                other,
                "`#[system]` goes on a function; for a group, use `#[system_group]` on a unit struct",
            );
            return errors.beside(item);
        }
        // The compiler explains a syntax error better.
        Err(_) => return item,
    };
    if let Some(forms) = conditional::split(&function, quote!(#kiln::system(#options))) {
        return forms;
    }
    let options = Options::parse(options, "system", &mut errors);
    if errors.is_empty() {
        errors.check(validate(&function.sig, &options));
    }
    if !errors.is_empty() {
        return errors.beside(quote!(#[allow(dead_code)] #item));
    }
    if is_optimised() {
        hints::inline_loop_bodies(&mut function.block);
        for_loops::speed_up(&kiln, &mut function);
    }
    let name = &function.sig.ident;
    let calls = &options.calls;
    let declarations = if options.instances.is_empty() {
        let checks = checks(&kiln, &function.sig, quote!(on_system));
        let declares = quote!(<#kiln::__private::Checked<KILN_CHECKS> as #kiln::__private::Declares<_, _>>);
        vec![quote!({ const KILN_CHECKS: bool = #checks; #declares::system(#name) })]
    } else {
        options.instances.iter().map(|arguments| quote!(#kiln::System::new(#name::#arguments))).collect()
    };
    let registered = declarations.iter().map(|system| register_system(&kiln, quote!(|| (#system) #calls)));
    quote!(#function #(#registered)*)
}

pub(crate) fn expand_observer(options: TokenStream, item: TokenStream) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let function = match syn::parse2(item.clone()) {
        Ok(Item::Fn(function)) => function,
        Ok(other) => {
            errors.at(other, "`#[observer]` goes on a function");
            return errors.beside(item);
        }
        Err(_) => return item,
    };
    if let Some(forms) = conditional::split(&function, quote!(#kiln::observer(#options))) {
        return forms;
    }
    let options = Options::parse(options, "observer", &mut errors);
    let name = &function.sig.ident;
    if function.sig.inputs.is_empty() {
        errors.at(name, "an observer's first parameter says what it waits for, as in `on: On<Add, Health>`");
    } else if errors.is_empty() {
        errors.check(validate(&function.sig, &options).map_err(for_observers));
    }
    if !errors.is_empty() {
        return errors.beside(quote!(#[allow(dead_code)] #item));
    }
    let declarations = if options.instances.is_empty() {
        let checks = checks(&kiln, &function.sig, quote!(on_observer));
        let declares =
            quote!(<#kiln::__private::Checked<KILN_CHECKS> as #kiln::__private::DeclaresObserver<_, _>>);
        vec![quote!({ const KILN_CHECKS: bool = #checks; #declares::observer(#name) })]
    } else {
        options
            .instances
            .iter()
            .map(|arguments| quote!(#kiln::observer::Observer::new(#name::#arguments)))
            .collect()
    };
    let calls = &options.calls;
    let registered = declarations.iter().map(|observer| {
        register(
            &kiln,
            quote!(#kiln::__private::ObserverRegistration(::core::module_path!(), || (#observer) #calls)),
        )
    });
    quote!(#function #(#registered)*)
}

/// An observer's signature has the rules of a system's.
fn for_observers(error: syn::Error) -> syn::Error {
    syn::Error::new(
        error.span(),
        error.to_string().replace("a system", "an observer").replace("system", "observer"),
    )
}

fn register_system(kiln: &TokenStream, declare: TokenStream) -> TokenStream {
    register(kiln, quote!(#kiln::__private::SystemRegistration(::core::module_path!(), #declare)))
}

fn validate(signature: &Signature, options: &Options) -> syn::Result<()> {
    let refuse = |guilty: &dyn ToTokens, message: &str| Err(syn::Error::new_spanned(guilty, message));
    let is_generic = signature.generics.params.len() > signature.generics.lifetimes().count();
    if let Some(keyword) = &signature.asyncness {
        return refuse(keyword, "a system runs to its end in each frame, so it cannot be `async`");
    }
    if mentions(signature.safety.to_token_stream(), "unsafe") {
        return refuse(&signature.safety, "a system cannot be `unsafe`; put an `unsafe` block inside it");
    }
    if let Some(extra) = signature.inputs.iter().nth(MOST_PARAMETERS) {
        return refuse(extra, "a system takes at most 16 parameters; put some of them in a tuple");
    }
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(receiver) => {
                return refuse(
                    receiver,
                    "a system is a free function; keep its state in a `Local<T>` parameter",
                );
            }
            FnArg::Typed(typed) if mentions(typed.ty.to_token_stream(), "impl") => {
                return refuse(&typed.ty, "a system's parameters need definite types; name the type");
            }
            FnArg::Typed(typed) => {
                if let Type::Path(path) = &*typed.ty
                    && path
                        .path
                        .segments
                        .last()
                        .is_some_and(|last| last.ident == "Commands" && last.arguments.is_none())
                {
                    return refuse(path, "commands are borrowed; write `&mut Commands`");
                }
            }
        }
    }
    match options.instances.first() {
        None if is_generic => refuse(
            &signature.generics,
            "a generic system needs its types: list them as `#[system(instance = <A>, instance = <B>)]`, or remove \
             the attribute and add it with `Selection::with_system`",
        ),
        Some(instance) if !is_generic => refuse(instance, "this system is not generic, so remove `instance`"),
        _ => Ok(()),
    }
}

/// A constant that is `true`, or fails at the first parameter that is wrong or conflicts.
fn checks(kiln: &TokenStream, signature: &Signature, verdict: TokenStream) -> TokenStream {
    if !signature.generics.params.is_empty() {
        return quote!(true);
    }
    let types = signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None });
    let steps = parameter_checks(kiln, types, verdict);
    let passed = match &signature.output {
        ReturnType::Type(_, ty) => quote!(<#ty as #kiln::__private::SystemOutput>::IS_OUTPUT),
        ReturnType::Default => quote!(true),
    };
    quote!({ #steps #passed })
}

/// Statements for a constant, which fail at the first of `types` that is no parameter or conflicts.
pub(crate) fn parameter_checks<'t>(
    kiln: &TokenStream,
    types: impl Iterator<Item = &'t Type>,
    verdict: TokenStream,
) -> TokenStream {
    let types: Vec<_> = types.collect();
    let terms: Vec<_> = (0..types.len()).map(|at| format_ident!("kiln_term_{at}")).collect();
    let steps = types.iter().enumerate().map(|(at, ty)| {
        let term = &terms[at];
        let earlier = &terms[..at];
        let own = respan(kiln.clone(), ty.span());
        // The braces take the span of the parameter's last token, so that the error covers all of it.
        let last = ty.to_token_stream().into_iter().last().map_or(ty.span(), |token| token.span());
        let arguments = quote_spanned!(last=> ("{}", kiln_message));
        let message = quote_spanned!(last=> kiln_message);
        let fail = quote_spanned!(ty.span()=> ::core::panic! #arguments);
        quote! {
            let #term = <#ty as #own::SystemParam>::TERM;
            if let ::core::option::Option::Some(#message) = #kiln::__private::Verdict::#verdict(&[#(#earlier),*], #term).objection() {
                #fail
            }
        }
    });
    quote!(#(#steps)*)
}

pub(crate) fn expand_group(options: TokenStream, item: TokenStream) -> TokenStream {
    let kiln = runtime();
    let mut errors = Errors::default();
    let name = match syn::parse2(item.clone()) {
        Ok(Item::Struct(group))
            if matches!(group.fields, Fields::Unit) && group.generics.params.is_empty() =>
        {
            group.ident
        }
        Ok(other) => {
            errors.at(other, "`#[system_group]` goes on a unit struct, such as `struct PhysicsGroup;`");
            return errors.beside(item);
        }
        Err(_) => return item,
    };
    let calls = Options::parse(options, "system_group", &mut errors).calls;
    let registered = register_system(&kiln, quote!(<#name as #kiln::SystemGroup>::declaration));
    errors.beside(quote! {
        #item

        #[automatically_derived]
        impl #kiln::SystemGroup for #name {
            fn declaration() -> #kiln::System {
                #kiln::System::__group::<Self>() #calls
            }
        }

        #registered
    })
}
