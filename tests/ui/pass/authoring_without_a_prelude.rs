#![no_implicit_prelude]
#![forbid(unsafe_code)]
#![deny(warnings)]

#[derive(::kiln_ecs::authoring::Authoring)]
enum Never {}

#[derive(::kiln_ecs::authoring::Authoring)]
enum Lock<Key> {
    Open,
    Code(u16, u16),
    Keyed { key: Key },
}

#[derive(::kiln_ecs::authoring::Authoring)]
struct Door {
    #[authoring(default = Lock::Open)]
    lock: Lock<u8>,
    #[authoring(default)]
    height: f32,
}

macro_rules! baker_of {
    ($authoring:ty) => {
        #[::kiln_ecs::baking::baker]
        fn bake(_: &$authoring, _: &mut ::kiln_ecs::baking::Baker<'_>) -> ::std::io::Result<()> {
            ::core::result::Result::Ok(())
        }
    };
}
baker_of!(Door);

fn main() {}
