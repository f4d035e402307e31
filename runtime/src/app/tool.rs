//! The hooks through which the explorer and code reload take part in each frame.

use kiln_ecs_base::diagnostic::Result;

use super::App;
use super::record::LogNews;

/// Holds the id of the process that the reload state is meant for, since child processes inherit the variables too.
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) const RELOAD_PROCESS: &str = "KILN_RELOAD_PROCESS";

/// The reload state that this process stored under `name` before its code was reloaded.
#[cfg(any(feature = "explorer", feature = "reload"))]
pub(crate) fn inherited_state(name: &str) -> Option<std::ffi::OsString> {
    let is_meant =
        std::env::var(RELOAD_PROCESS).is_ok_and(|process| process == std::process::id().to_string());
    std::env::var_os(name).filter(|_| is_meant)
}

/// Whether the frame that is about to begin should run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Frame {
    Runs,
    /// It runs, and in a match has exactly one tick.
    #[cfg_attr(not(feature = "explorer"), expect(dead_code))]
    Steps,
    Paused,
}

pub(crate) trait Tool: Send {
    /// Takes in the requests that the next `before_frame` will serve. Returns whether there are any.
    fn gather(&mut self) -> bool {
        false
    }

    fn before_frame(&mut self, app: &mut App) -> Result<Frame>;

    /// Also called while the game is paused.
    fn after_frame(&mut self, _app: &mut App, _outcome: &Result<()>) {}

    /// Whether to be given a checkpoint before a match confirms its next tick.
    fn wants_checkpoint(&self) -> bool {
        false
    }

    fn follow_log(&mut self, _app: &App, _news: &LogNews<'_>) {}
}

impl App {
    #[cfg_attr(not(any(feature = "explorer", feature = "reload")), expect(dead_code))]
    pub(crate) fn add_tool(&mut self, tool: impl Tool + 'static) {
        self.tools.push(Box::new(tool));
    }

    /// Call this ahead of [`before_frame`](Self::before_frame). Returns whether a tool is about to look at the game, or
    /// to change it.
    pub(crate) fn gather_for_tools(&mut self) -> bool {
        self.tools.iter_mut().map(|tool| tool.gather()).filter(|&has_requests| has_requests).count() > 0
    }

    pub(crate) fn has_tools(&self) -> bool {
        !self.tools.is_empty()
    }

    pub(crate) fn before_frame(&mut self) -> Result<Frame> {
        let mut wanted = Frame::Runs;
        self.each_tool(&mut |tool, app| {
            let own = tool.before_frame(app)?;
            wanted = if wanted == Frame::Runs { own } else { wanted };
            Ok(())
        })?;
        Ok(wanted)
    }

    pub(crate) fn after_frame(&mut self, outcome: &Result<()>) {
        _ = self.each_tool(&mut |tool, app| {
            tool.after_frame(app, outcome);
            Ok(())
        });
    }

    pub(crate) fn tools_want_checkpoint(&self) -> bool {
        self.tools.iter().any(|tool| tool.wants_checkpoint())
    }

    pub(crate) fn tell_tools(&mut self, news: &LogNews<'_>) {
        _ = self.each_tool(&mut |tool, app| {
            tool.follow_log(app, news);
            Ok(())
        });
    }

    /// The tools are moved out meanwhile, so that each can borrow the whole app.
    fn each_tool(&mut self, visit: &mut dyn FnMut(&mut dyn Tool, &mut Self) -> Result<()>) -> Result<()> {
        /// Puts the tools back, even after a panic.
        struct PutBack<'a>(&'a mut App, Vec<Box<dyn Tool>>);

        impl Drop for PutBack<'_> {
            fn drop(&mut self) {
                self.0.tools = std::mem::take(&mut self.1);
            }
        }

        let tools = std::mem::take(&mut self.tools);
        let PutBack(app, tools) = &mut PutBack(self, tools);
        tools.iter_mut().try_for_each(|tool| visit(&mut **tool, app))
    }
}
