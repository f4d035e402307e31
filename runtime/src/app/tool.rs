//! What development tools hook into.

use kiln_ecs_base::diagnostic::Result;

use super::App;

/// The variable that says which process the others are meant for. Its children inherit them too.
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) const PROCESS: &str = "KILN_RELOAD_PROCESS";

/// What this very process said before its code was reloaded.
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) fn inherited(name: &str) -> Option<std::ffi::OsString> {
    let is_meant = std::env::var(PROCESS).is_ok_and(|process| process == std::process::id().to_string());
    std::env::var_os(name).filter(|_| is_meant)
}

/// Whether the frame that is about to begin should run.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "explorer"), expect(dead_code, reason = "only the explorer pauses"))]
pub(crate) enum Frame {
    Runs,
    IsHeld,
}

pub(crate) trait Tool: Send {
    fn before_frame(&mut self, app: &mut App) -> Result<Frame>;

    /// Also called after a frame that was held.
    fn after_frame(&mut self, _app: &mut App, _outcome: &Result<()>) {}
}

impl App {
    #[cfg_attr(not(any(feature = "explorer", feature = "reload")), expect(dead_code))]
    pub(crate) fn add_tool(&mut self, tool: impl Tool + 'static) {
        self.tools.push(Box::new(tool));
    }

    /// Runs a frame between the tools' turns. They are out of the app meanwhile, so that each can have all of it.
    pub(super) fn with_tools(&mut self, frame: impl FnOnce(&mut Self, Frame) -> Result<()>) -> Result<()> {
        /// Puts them back, even after a panic.
        struct Loan<'a>(&'a mut App, Vec<Box<dyn Tool>>);

        impl Drop for Loan<'_> {
            fn drop(&mut self) {
                self.0.tools = std::mem::take(&mut self.1);
            }
        }

        let tools = std::mem::take(&mut self.tools);
        let Loan(app, tools) = &mut Loan(self, tools);
        let mut wanted = Frame::Runs;
        for tool in tools.iter_mut() {
            let own = tool.before_frame(app)?;
            wanted = if wanted == Frame::Runs { own } else { wanted };
        }
        let outcome = frame(app, wanted);
        tools.iter_mut().for_each(|tool| tool.after_frame(app, &outcome));
        outcome
    }
}
