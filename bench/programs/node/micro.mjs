// Async functions have no stack, so they compare with tasks more than with coroutines.
import { equal } from 'node:assert/strict';
import { setImmediate, setTimeout } from 'node:timers/promises';

function cost(start, operations) {
    const { user, system } = process.cpuUsage(start);
    return { ns: ((user + system) * 1000) / operations };
}

const cases = {
    // By setImmediate(): with a bare await, sockets and timers would get no turn.
    async switches(count, coroutines) {
        let turns = 0;
        const start = process.cpuUsage();
        const body = async () => {
            do await setImmediate();
            while (++turns < count);
        };
        await Promise.all(Array.from({ length: coroutines }, body));
        equal(turns, count + coroutines - 1);
        return cost(start, turns);
    },

    async spawn(count) {
        let ran = 0;
        const body = async () => void ++ran;
        const start = process.cpuUsage();
        for (let i = 0; i < count; ++i) body();
        equal(ran, count);
        return cost(start, count);
    },

    async tasks(count) {
        let woken = 0;
        const body = async () => {
            await setTimeout(1);
            ++woken;
        };
        const before = process.memoryUsage.rss();
        for (let i = 0; i < count; ++i) body();
        const resident = (process.memoryUsage.rss() - before) / count;
        await setTimeout(1);
        equal(woken, count);
        return { resident };
    },
};

const [name, ...numbers] = process.argv.slice(2);
console.log(JSON.stringify(await cases[name](...numbers.map(Number))));
