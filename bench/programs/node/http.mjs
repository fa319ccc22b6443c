// On bare sockets, like the others: node:http would also parse the request.
import { createServer } from 'node:net';

const reply = Buffer.from('HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\nHello, world!\n');
const blankLine = 0x0d0a0d0a;

const server = createServer({ noDelay: true }, (client) => {
    client.on('error', () => client.destroy());
    client.on('data', (data) => {
        if (data.length >= 4 && data.readUInt32BE(data.length - 4) === blankLine) client.write(reply);
    });
});
server.listen({ host: '127.0.0.1', port: 0, backlog: 65535 }, () => {
    console.log(`Listening on http://127.0.0.1:${server.address().port}`);
});
