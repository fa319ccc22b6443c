//! The PHP function under which a call into libc is made.

use super::family::Family;
use super::manager::{self, Manager, WaitError, Waited};
use super::obstacle::Obstacle;
use super::roles::{Role, role_of};
use super::{abort, rule};
use crate::engine::frame::Frame;
use crate::engine::{Call, Php, exception, fiber, running};
use crate::hooks::raw::redirect::mutexes;
use crate::preempt;

/// The listed function that is running, in a Fiber, under manage().
pub struct Hooked<'a> {
    pub php: &'a mut Php,
    pub call: Call<'a>,
    pub role: Role,
}

impl Hooked<'_> {
    /// Shows `action` the hooked call. None if there is none. Cheap.
    #[inline]
    pub fn on<T>(php: &mut Php, action: impl FnOnce(&mut Hooked) -> Option<T>) -> Option<T> {
        // The Fibers that are left at the end of the script are destroyed after manage() has returned.
        let is_late = |php| manager::has_been_used(php) && (abort::any(php) || fiber::is_closing());
        if !fiber::is_inside() || !(manager::any(php) || is_late(php)) {
            return None;
        }
        Frame::with_current(php, |php, frame| {
            let call = Call::of(frame)?;
            action(&mut Hooked { role: role_of(php, call)?, php, call })
        })?
    }

    /// As `on`, for a call into libc that belongs to `family`.
    #[inline]
    pub fn of<T>(php: &mut Php, family: Family, action: impl FnOnce(&mut Hooked) -> Option<T>) -> Option<T> {
        Self::on(php, |hooked| if hooked.is_enabled(family) { action(hooked) } else { None })
    }

    /// What curl or a database does counts as of their own family.
    #[inline]
    pub fn is_enabled(&self, family: Family) -> bool {
        match self.role {
            // A computation is a wait only because a thread does it, so it gives way only where a loop would be made to.
            _ if family == Family::Computing && self.computes() => {
                family.is_enabled(self.php)
                    && !self.call.frame().and_callers().any(|frame| preempt::is_uninterruptible(self.php, frame))
            }
            _ if self.role == Role::Computes || family == Family::Computing => false,
            // The Fibers of another loop share the module's globals.
            Role::Soap => {
                matches!(family, Family::Sockets | Family::Dns)
                    && family.is_enabled(self.php)
                    && running::is_coroutine()
            }
            Role::Curl | Role::CurlSelect => Family::Curl.is_enabled(self.php),
            Role::Fetches => {
                matches!(family, Family::Sockets | Family::Dns)
                    && family.is_enabled(self.php)
                    && self.call.has_url_and_no_object()
            }
            role if role.is_database() => {
                Family::Databases.is_enabled(self.php) && (family == Family::Sockets || family.is_enabled(self.php))
            }
            _ => family.is_enabled(self.php),
        }
    }

    /// GD's decoders take a file name, and so may also fetch a URL.
    fn computes(&self) -> bool {
        self.role == Role::Computes
            || self.role == Role::Fetches && self.call.frame().name().starts_with(b"imagecreatefrom")
    }

    /// The loop through which it may wait now.
    pub fn manager(&self) -> Waited<Manager> {
        if abort::refuses_wait(self.php, self.call) {
            return Err(WaitError::Abort);
        }
        // A callback has thrown, or was cancelled. What is left of the call could only block, and for nothing.
        if exception::check().is_err() && (self.role == Role::Curl || self.call.frame().name().ends_with(b"subscribe"))
        {
            return Err(abort::begin(self.php, self.call));
        }
        if mutexes::any_held(self.php) {
            Obstacle::Mutex.note(self.php);
            return Err(WaitError::Block);
        }
        let may_park =
            |manager: &Manager| !manager.poller.is_inherited() && rule::may_park_call(self.php, self.call.frame());
        manager::innermost(self.php).filter(may_park).ok_or_else(|| {
            if fiber::switch_is_forbidden() { Obstacle::SwitchForbidden } else { Obstacle::Place }.note(self.php);
            WaitError::Block
        })
    }
}
