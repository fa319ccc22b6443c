// The floor: one recv() and one send() for each request, and a share of an epoll_wait().
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { BATCH = 1024 };
static const char REPLY[] = "HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\nHello, world!\n";

static int must(int result, const char *call) {
    if (result < 0) err(1, "%s", call);
    return result;
}

static void watch(int epoll, int fd) {
    must(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &(struct epoll_event){EPOLLIN, {.fd = fd}}), "epoll_ctl");
}

static int listen_on_loopback(void) {
    struct sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = must(socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0), "socket");
    must(setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), "setsockopt");
    must(bind(server, (struct sockaddr *)&address, sizeof address), "bind");
    must(listen(server, 65535), "listen");
    must(getsockname(server, (struct sockaddr *)&address, &(socklen_t){sizeof address}), "getsockname");
    printf("Listening on http://127.0.0.1:%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return server;
}

static void answer(int client) {
    char data[8192];
    ssize_t length = recv(client, data, sizeof data, 0);
    if (length <= 0) {
        close(client);
    } else if (length >= 4 && memcmp(data + length - 4, "\r\n\r\n", 4) == 0) {
        send(client, REPLY, sizeof REPLY - 1, MSG_NOSIGNAL);
    }
}

int main(void) {
    int server = listen_on_loopback();
    int epoll = must(epoll_create1(0), "epoll_create1");
    watch(epoll, server);
    for (;;) {
        struct epoll_event events[BATCH];
        int count = epoll_wait(epoll, events, BATCH, -1);
        for (int i = 0; i < count; i++) {
            if (events[i].data.fd != server) {
                answer(events[i].data.fd);
                continue;
            }
            for (int client; (client = accept4(server, NULL, NULL, SOCK_NONBLOCK)) >= 0;) watch(epoll, client);
        }
    }
}
