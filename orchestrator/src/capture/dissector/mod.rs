//! The Wireshark dissector, joined into the one file that Wireshark loads.

#[cfg(test)]
mod tests;

/// Makes a local of this name from what the file returns. `.luacheckrc` says which of them each file may use.
macro_rules! module {
    ($name:literal) => {
        concat!("\nlocal ", $name, " = (function()\n", include_str!(concat!($name, ".lua")), "end)()\n")
    };
}

pub(crate) const DISSECTOR: &str = concat!(
    include_str!("preamble.lua"),
    module!("postcard"),
    module!("parts"),
    module!("compacts"),
    module!("wire"),
    module!("streams"),
    "\n",
    include_str!("main.lua"),
);
