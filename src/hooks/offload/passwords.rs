//! password_hash(), password_verify(), crypt() and hash_pbkdf2().
//!
//! A call that is plain and long enough gets its result from a thread. Any other is left to PHP, with its errors.

use std::ffi::CString;
use std::num::NonZeroU32;

use ext_php_rs::types::Zval;
use ring::rand::{SecureRandom, SystemRandom};
use ring::{digest, pbkdf2};
use subtle::ConstantTimeEq;

use super::raw::computations::LEAST_ITERATIONS;
use super::raw::crypt;
use crate::engine::data::{self, Data};
use crate::engine::wrap::Wrapped;
use crate::engine::{Php, exception, value};
use crate::hooks::libc::Hooked;
use crate::hooks::libc::family::Family;
use crate::hooks::libc::roles::Role;
use crate::hooks::{guard, wait};

/// The costs of bcrypt that take about 3 ms or more.
const LONG_COSTS: std::ops::RangeInclusive<u8> = 6..=31;
const SALT_LETTERS: &[u8; 64] = b"./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789";

pub fn around_password(php: &mut Php, mut wrapped: Wrapped) {
    let result = Hooked::on(php, |hooked| match hooked.call.frame().name() {
        _ if !hooked.is_enabled(Family::Computing) => None,
        b"password_hash" => hash(hooked),
        b"password_verify" => verify(hooked),
        b"crypt" => crypt_arguments(hooked).map(|(hash, _)| data::string(hooked.php, [&hash])),
        _ => derive_key(hooked),
    });
    match result {
        Some(result) => *wrapped.result() = result,
        None if exception::check().is_ok() => wrapped.proceed(php),
        None => {}
    }
    guard::end_call(php, wrapped.call, Role::Computes);
}

fn text(hooked: &Hooked, number: u32) -> Option<Vec<u8>> {
    match Data::argument(hooked.php, hooked.call, number) {
        Data::Bytes(text) => Some(text.to_vec()),
        _ => None,
    }
}

/// Returns true if the setting is of bcrypt or SHA-crypt, and long enough.
fn is_worth_a_thread(setting: &[u8]) -> bool {
    match setting {
        [b'$', b'2', b'a' | b'b' | b'y', b'$', tens @ b'0'..=b'3', ones @ b'0'..=b'9', b'$', ..] => {
            LONG_COSTS.contains(&((tens - b'0') * 10 + (ones - b'0')))
        }
        _ => matches!(setting, [b'$', b'5' | b'6', b'$', ..]),
    }
}

fn crypt_on_thread(hooked: &mut Hooked, password: Vec<u8>, setting: &[u8]) -> Option<Vec<u8>> {
    if !is_worth_a_thread(setting) || !crypt::is_available() {
        return None;
    }
    let (password, setting) = (CString::new(password).ok()?, CString::new(setting).ok()?);
    wait::job(hooked, Family::Computing, move || crypt::hash(&password, &setting)).ok()?
}

/// Returns the hash of the first argument under the setting that the second starts with, and that argument.
fn crypt_arguments(hooked: &mut Hooked) -> Option<(Vec<u8>, Vec<u8>)> {
    let (password, setting) = (text(hooked, 1)?, text(hooked, 2).filter(|_| hooked.call.count() == 2)?);
    Some((crypt_on_thread(hooked, password, &setting)?, setting))
}

fn verify(hooked: &mut Hooked) -> Option<Zval> {
    crypt_arguments(hooked).map(|(computed, given)| value::boolean(computed.ct_eq(&given).into()))
}

fn hash(hooked: &mut Hooked) -> Option<Zval> {
    let (php, call) = (&*hooked.php, hooked.call);
    if !matches!(Data::argument(php, call, 2), Data::Null | Data::Bytes(b"2y")) {
        return None;
    }
    let options: Vec<_> = match (call.count(), Data::argument(php, call, 3)) {
        (2, _) => Vec::new(),
        (3, Data::Array(options)) => options.collect(),
        _ => return None,
    };
    let cost = match options[..] {
        [] if cfg!(php84) => 12,
        [] => 10,
        [(Data::Bytes(b"cost"), Data::Int(cost))] => cost,
        // As it comes from the environment.
        [(Data::Bytes(b"cost"), Data::Bytes(digits))] => str::from_utf8(digits).ok()?.parse().ok()?,
        _ => return None,
    };
    let mut salt = [0; 22];
    SystemRandom::new().fill(&mut salt).ok()?;
    let mut setting = format!("$2y${cost:02}$").into_bytes();
    setting.extend(salt.map(|byte| SALT_LETTERS[usize::from(byte % 64)]));
    let password = text(hooked, 1)?;
    crypt_on_thread(hooked, password, &setting).map(|hash| data::string(hooked.php, [&hash]))
}

fn derive_key(hooked: &mut Hooked) -> Option<Zval> {
    const MAX_LENGTH: i64 = 1 << 16;
    let (php, call) = (&*hooked.php, hooked.call);
    let (algorithm, digest_size) = match &text(hooked, 1)?.to_ascii_lowercase()[..] {
        b"sha1" => (pbkdf2::PBKDF2_HMAC_SHA1, digest::SHA1_OUTPUT_LEN),
        b"sha256" => (pbkdf2::PBKDF2_HMAC_SHA256, digest::SHA256_OUTPUT_LEN),
        b"sha384" => (pbkdf2::PBKDF2_HMAC_SHA384, digest::SHA384_OUTPUT_LEN),
        b"sha512" => (pbkdf2::PBKDF2_HMAC_SHA512, digest::SHA512_OUTPUT_LEN),
        _ => return None,
    };
    let (iterations, length, is_binary) =
        match (call.count(), [4, 5, 6].map(|number| Data::argument(php, call, number))) {
            (4, [Data::Int(iterations), ..]) => (iterations, 0, false),
            (5, [Data::Int(iterations), Data::Int(length), _]) => (iterations, length, false),
            (6, [Data::Int(iterations), Data::Int(length), Data::Bool(is_binary)]) => (iterations, length, is_binary),
            _ => return None,
        };
    let iterations = NonZeroU32::new(iterations.try_into().ok()?).filter(|count| count.get() >= LEAST_ITERATIONS)?;
    // The length counts digits if the result is hexadecimal.
    let per_byte = if is_binary { 1 } else { 2 };
    let length = match length {
        0 => digest_size * per_byte,
        1..=MAX_LENGTH => length as usize,
        _ => return None,
    };
    let (password, salt) = (text(hooked, 2)?, text(hooked, 3)?);
    let derive = move || {
        let mut key = vec![0; length.div_ceil(per_byte)];
        pbkdf2::derive(algorithm, iterations, &salt, &password, &mut key);
        if is_binary { key } else { key.iter().flat_map(|byte| format!("{byte:02x}").into_bytes()).collect() }
    };
    let key = wait::job(hooked, Family::Computing, derive).ok()?;
    Some(data::string(hooked.php, [&key[..length]]))
}
