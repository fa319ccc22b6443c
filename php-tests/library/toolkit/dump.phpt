--TEST--
dump() shows the tree of scopes with stacks, and groups those that are alike; a deadlock throws that text
--FILE--
<?php
require __DIR__ . '/../../support/setup.php';

echo phasync::dump();
show_error(fn() => phasync::run(function () {
    phasync::channel($read, $write);
    $reader = phasync::go(fn() => $read->read());
    phasync::go(fn() => phasync::yield());
    phasync::go(fn() => phasync::run(fn() => phasync::go(fn() => phasync::select([$read]))));
    $inner = fn() => yield phasync\Op::await($reader);
    phasync::task((fn() => yield from $inner())());
    phasync::go(fn() => print(phasync::dump()));
    phasync::await($reader);
}));

// Not even a shield keeps a deadlocked run() from ending.
show_error(fn() => phasync::run(fn() => phasync::shield(fn() => phasync::getLoop()->park(phasync::getLoop()->getSlot()))));

function fetch(object $flag): void
{
    phasync::awaitFlag($flag);
}
phasync::run(function () {
    $flag = new stdClass();
    foreach (range(1, 7) as $number) {
        phasync::go(fn() => phasync::scope(fn() => fetch($flag), "job $number"));
    }
    phasync::go(fn() => phasync::scope(fn() => phasync::scope(fn() => fetch($flag)), "a\nb\e[2J\u{9b}\xff"));
    echo phasync::dump();
    $before = phasync::inspect();
    echo json_encode(array_keys($before)), json_encode(array_keys($before['scopes'][0]['coroutines'][0])), "\n";
    $ids = fn() => array_column(phasync::inspect()['coroutines'], 'id');
    echo 'the same id inside a run(): ', json_encode($ids() === phasync::run($ids)), "\n";
    $fresh = array_map(fn() => max(phasync::await(phasync::go($ids))), range(1, 3));
    echo 'ids of those that follow each other: ', count(array_unique($fresh)), "\n";
    phasync::raiseFlag($flag);
});
var_dump(phasync::inspect());
show_leftovers();
?>
--EXPECTF--
No coroutines.
scope #1
  coroutine #2: running (it started another), at %sdump.php:12
      phasync::go() at %sdump.php:12
  coroutine #3: waiting for a channel read for %s s, at %sdump.php:7
      phasync\ReadChannel->read() at %sdump.php:7
  coroutine #4: ready, at %sdump.php:8
      phasync::yield() at %sdump.php:8
  coroutine #5: waiting for the coroutines of its run() for %s s, at %sdump.php:9
      phasync::run() at %sdump.php:9
  coroutine #6: waiting for select() for %s s, at %sdump.php:9
      phasync::select() at %sdump.php:9
  task #7: waiting for another coroutine (await) for %s s, at %sdump.php:10
      yield at %sdump.php:10
      {closure%S}() at %sdump.php:11
  coroutine #8: running, at %sdump.php:12
      phasync::dump() at %sdump.php:12
phasync\DeadlockException: Deadlock: every coroutine waits, and nothing can wake one.
scope #1
  coroutine #2: waiting for another coroutine (await) for %s s, at %sdump.php:13
      phasync::await() at %sdump.php:13
  coroutine #3: waiting for a channel read for %s s, at %sdump.php:7
      phasync\ReadChannel->read() at %sdump.php:7
  coroutine #5: waiting for the coroutines of its run() for %s s, at %sdump.php:9
      phasync::run() at %sdump.php:9
  coroutine #6: waiting for select() for %s s, at %sdump.php:9
      phasync::select() at %sdump.php:9
  task #7: waiting for another coroutine (await) for %s s, at %sdump.php:10
      yield at %sdump.php:10
      {closure%S}() at %sdump.php:11

phasync\DeadlockException: Deadlock: every coroutine waits, and nothing can wake one.
scope #9
  coroutine #10: waiting for a slot for %s s, at %sdump.php:17
      phasync\EventLoop->park() at %sdump.php:17
      phasync::shield() at %sdump.php:17

scope #11
  coroutine #12: running, at %sdump.php:29
      phasync::dump() at %sdump.php:29
  7 scopes #13 "job 1", #15 "job 2", #17 "job 3", #19 "job 4", #21 "job 5" and 2 more
    7 coroutines #14, #16, #18, #20, #22 and 2 more: waiting for a flag for %s s, at %sdump.php:21
        phasync::awaitFlag() at %sdump.php:21
        fetch() at %sdump.php:26
        phasync::scope() at %sdump.php:26
  scope #27 "a\nb\u001b[2J��"
    scope #28 "a\nb\u001b[2J��"
      coroutine #29: waiting for a flag for %s s, at %sdump.php:21
          phasync::awaitFlag() at %sdump.php:21
          fetch() at %sdump.php:28
          phasync::scope() at %sdump.php:28
          phasync::scope() at %sdump.php:28
["id","name","cpu_seconds","coroutines","scopes"]["id","kind","state","waits_for","seconds","cancelled","stack"]
the same id inside a run(): true
ids of those that follow each other: 3
NULL
loop empty
