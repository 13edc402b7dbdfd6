//! The event that a step of the program's main loop is recorded as.

use probe_format::Kind;
use probe_format::schema::code;

use super::{About, FieldInfo, Schema, Shape, Site, Variant};

/// The number comes with the end, since nothing marks where the first step begins.
static SCHEMA: Schema = Schema::new(
    &[],
    &[Variant {
        name: None,
        fields: &[FieldInfo { name: "step", summed: false, shape: Shape::plain(code::UNSIGNED, 4) }],
    }],
);

/// No filter and no category switches it off, or a run could not be split by step.
pub static STEP: Site = Site::stored(Kind::Event, 0, &About::event("probe\0", "step", &SCHEMA));
