//! The program's two folders: its own output, and another run's, whose saves it resumes.
//!
//! They are the first and second argument. WebAssembly has no files, so there `run.mjs` reads and writes them.

pub use files::{read, write};

#[cfg(not(target_family = "wasm"))]
mod files {
    use std::path::PathBuf;

    fn path(argument: usize, name: &str) -> PathBuf {
        let folder = std::env::args_os().nth(argument).expect("usage: kiln-platforms OUTPUT SAVES");
        PathBuf::from(folder).join(name)
    }

    pub fn write(name: &str, bytes: &[u8]) {
        std::fs::write(path(1, name), bytes).expect("the output folder should take a file");
    }

    pub fn read(name: &str) -> Vec<u8> {
        std::fs::read(path(2, name)).expect("the other run should have written the file")
    }
}

#[cfg(target_family = "wasm")]
#[expect(unsafe_code, reason = "the host is reached through imports")]
mod files {
    #[link(wasm_import_module = "host")]
    unsafe extern "C" {
        fn write_file(name: *const u8, name_length: usize, bytes: *const u8, length: usize);
        /// Copies at most `room` bytes, and gives the file's length.
        fn read_file(name: *const u8, name_length: usize, bytes: *mut u8, room: usize) -> usize;
    }

    pub fn write(name: &str, bytes: &[u8]) {
        // SAFETY: the host only reads the two slices.
        unsafe { write_file(name.as_ptr(), name.len(), bytes.as_ptr(), bytes.len()) };
    }

    pub fn read(name: &str) -> Vec<u8> {
        // SAFETY: the host reads the name, and writes only within the slice.
        let fill = |bytes: &mut [u8]| unsafe {
            read_file(name.as_ptr(), name.len(), bytes.as_mut_ptr(), bytes.len())
        };
        let mut bytes = vec![0; fill(&mut [])];
        fill(&mut bytes);
        bytes
    }
}
