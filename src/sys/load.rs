//! Code that the loader runs, for what must register itself without being listed anywhere.

/// Runs the statements when the library is loaded, before anything else in it. In a test they are not run,
/// and so do not pull the engine's symbols into a program that has no engine.
macro_rules! at_load {
    ($($statement:tt)*) => {
        const _: () = {
            extern "C" fn run() {
                $($statement)*
            }
            #[allow(unsafe_code, dead_code)]
            #[cfg_attr(not(test), used, unsafe(link_section = ".init_array"))]
            static RUN: extern "C" fn() = run;
        };
    };
}
pub(crate) use at_load;
