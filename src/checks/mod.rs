//! Checks of the source itself. None of this is in the library.

#[cfg(test)]
mod layout;
#[cfg(test)]
mod library_names;
#[cfg(misuse)]
mod misuse;
