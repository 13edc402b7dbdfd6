//! What to show, and how the terminal wants it.

use std::env;

use probe_format::characters::trim;
use probe_format::values::View;

use crate::profile::{Region, Spread, TreeNode};

/// The order of rows. Figures go from the largest down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Sort {
    /// As [`Self::Cpu`], but in an MPI job's table by [`Region::cost_ns`].
    #[default]
    Cost,
    /// By self CPU time; in a tree, by that of a whole branch. Where it was not measured, as [`Self::SelfTime`].
    Cpu,
    /// By the self time off a core; in a tree, by the total time off it.
    Waiting,
    /// By self time. In a tree that is the self time of a whole branch, which is its total.
    SelfTime,
    /// By total time.
    Total,
    /// By the number of calls.
    Calls,
    /// By the longest call. A tree has no such figure, and goes by the total.
    Max,
    /// By the imbalance between ranks.
    Imbalance,
    /// By the time that a region's imbalance made other ranks wait; in a tree, by that of a whole branch.
    Lost,
    /// Alphabetically.
    Name,
}

impl Sort {
    /// The figure that puts a region in order, the largest first. Names decide between equals.
    pub fn figure(self, region: &Region) -> u64 {
        match self {
            Self::Cost => region.cost_ns(),
            Self::Cpu => region.self_cpu_ns,
            Self::Waiting => region.waiting_ns(),
            Self::SelfTime => region.self_ns,
            Self::Total => region.total_ns,
            Self::Calls => region.calls,
            Self::Max => region.max_ns,
            Self::Lost => region.lost_or_guess_ns(),
            Self::Imbalance => region.spread_of_work().map_or(0, Spread::imbalance_ppm),
            Self::Name => 0,
        }
    }

    pub(super) fn figure_in_tree(self, node: &TreeNode, has_cpu_time: bool, lost_ns: u64) -> u64 {
        match self {
            Self::Lost => lost_ns,
            Self::Cost | Self::Cpu if has_cpu_time => node.branch_cpu_ns,
            Self::Waiting => node.total_ns.saturating_sub(node.cpu_ns),
            Self::Cost | Self::Cpu | Self::SelfTime | Self::Total | Self::Max => node.total_ns,
            Self::Calls => node.calls,
            Self::Imbalance => node.spread.as_deref().copied().map_or(0, Spread::imbalance_ppm),
            Self::Name => 0,
        }
    }
}

/// What the reader's terminal can show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    /// No line is wider than this.
    pub width: Option<usize>,
    /// Whether to use ANSI colours.
    pub colour: bool,
}

const USUAL_WIDTH: usize = 80;

impl Style {
    /// The style for a terminal of this width, or with `None` for a file or a pipe, under `COLUMNS`, `NO_COLOR` and
    /// `TERM`. A terminal of width zero is taken to be 80 wide.
    pub fn choose(terminal_width: Option<usize>) -> Self {
        let columns = env::var("COLUMNS").ok().and_then(|text| trim(&text).parse().ok()).filter(|&width| width > 0);
        let plain = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
            || env::var_os("TERM").is_some_and(|name| name == "dumb");
        Self {
            width: columns.or(terminal_width.map(|width| if width == 0 { USUAL_WIDTH } else { width })),
            colour: terminal_width.is_some() && !plain,
        }
    }
}

/// The choices for [`super::render`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Options {
    /// A table or a tree.
    pub view: View,
    /// The order of rows.
    pub sort: Sort,
    /// Whole names, in place of the shortest labels that tell rows apart.
    pub full: bool,
    /// The functions inside each region, in place of the table or after the tree.
    pub inside: bool,
    /// Whether no filter has taken rows away.
    pub has_all_regions: bool,
    /// The rows of a section beyond this number are folded into one line.
    pub most_rows: Option<usize>,
    /// The same for a tree alone.
    pub most_tree_rows: Option<usize>,
    /// Width and colour.
    pub style: Style,
}
