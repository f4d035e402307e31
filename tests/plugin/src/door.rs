//! The odder forms of authoring types and bakers.

#[derive(::oven::authoring::Authoring)]
enum Never {}

#[derive(::oven::authoring::Authoring)]
enum Lock<Key> {
    Open,
    Code(u16, u16),
    Keyed { key: Key },
}

#[derive(::oven::authoring::Authoring)]
struct Door {
    #[authoring(default = Lock::Open)]
    lock: Lock<u8>,
    #[authoring(default)]
    height: f32,
}

macro_rules! baker_of {
    ($authoring:ty) => {
        #[::oven::baking::baker]
        fn bake(_: &$authoring, _: &mut ::oven::baking::Baker<'_>) -> ::std::io::Result<()> {
            ::core::result::Result::Ok(())
        }
    };
}
baker_of!(Door);
