//! Step 3: finding the matching rows.

pub(super) mod locator;
pub(super) mod loop_scan;
pub(super) mod mask;
pub(super) mod row_filter;
pub(super) mod scan;
pub(super) mod view;
