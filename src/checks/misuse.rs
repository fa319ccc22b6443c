//! What the lifetimes must refuse. `scripts/check-lifetimes` compiles this, and expects just the errors that are marked.

#![allow(dead_code)]

use std::cell::{Cell, RefCell};

use crate::engine::frame::{Frame, FrameId};
use crate::engine::stream::Stream;
use crate::engine::{Call, Closure, Php};
use crate::poller::Poller;
use crate::runtime::state;

state! {
    #[until(RequestEnd)]
    static FRAME: Cell<Option<Frame<'static>>> = Cell::new(None);
    #[until(RequestEnd)]
    static CALL: Cell<Option<Call<'static>>> = Cell::new(None);
    #[until(RequestEnd)]
    static IDS: RefCell<Vec<FrameId>> = RefCell::new(Vec::new());
}

fn a_call_and_its_ids_outlast_a_suspension(php: &mut Php, call: Call, park: &Closure) -> bool {
    let id = call.stream(php, 1).map(Stream::id);
    IDS.borrow_mut(php).push(call.frame().id());
    drop(park.call(php, []));
    call.stream(php, 1).map(Stream::id) == id
}

fn a_stream_across_a_suspension(php: &mut Php, call: Call, park: &Closure) -> bool {
    let stream = call.stream(php, 1);
    drop(park.call(php, [])); // refused: E0502
    stream.is_some_and(Stream::is_at_end)
}

fn a_stream_across_a_userland_wrapper(php: &mut Php, call: Call) -> bool {
    let stream = call.stream(php, 1);
    call.descriptor(php, 1); // refused: E0502
    stream.is_some_and(Stream::is_at_end)
}

fn a_resumers_frame_across_a_suspension(php: &mut Php, park: &Closure) -> bool {
    let frame = Frame::of_resumers(php).next();
    drop(park.call(php, [])); // refused: E0502
    frame.is_some_and(Frame::is_internal)
}

fn state_across_a_suspension(php: &mut Php, park: &Closure) {
    let mut ids = IDS.borrow_mut(php);
    drop(park.call(php, [])); // refused: E0502
    ids.clear();
}

fn the_reactor_across_a_suspension(php: &mut Php, poller: &Poller, park: &Closure) {
    poller.with_reactor(php, |_| drop(park.call(php, []))); // refused: E0500
}

fn a_frame_in_a_static(php: &mut Php) {
    Frame::with_current(php, |php, frame| FRAME.set(php, Some(frame))); // refused: E0521
}

fn a_call_in_a_static(php: &mut Php, call: Call) {
    CALL.set(php, Some(call)); // refused: E0521
}
