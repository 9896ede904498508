//! Reading JSON that an endpoint wrote. Nothing here can panic.

mod leftover;
mod path;
mod reader;
mod value;

pub use leftover::{Leftover, LeftoverKind};
pub use path::JsonPath;
pub use reader::{Field, Reader};
pub use value::{
    Object, append, decode_base64, either, filled, is_empty, items, object, overlay, text, whole,
};
