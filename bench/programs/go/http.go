// On bare sockets, like the others: net/http would also parse the request.
package main

import (
	"bytes"
	"fmt"
	"log"
	"net"
)

var reply = []byte("HTTP/1.1 200 OK\r\nContent-Length: 14\r\n\r\nHello, world!\n")

func serve(client net.Conn) {
	defer client.Close()
	buffer := make([]byte, 8192)
	for {
		length, err := client.Read(buffer)
		if err == nil && bytes.HasSuffix(buffer[:length], []byte("\r\n\r\n")) {
			_, err = client.Write(reply)
		}
		if err != nil {
			return
		}
	}
}

func main() {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("Listening on http://%s\n", server.Addr())
	for {
		client, err := server.Accept()
		if err != nil {
			log.Fatal(err)
		}
		go serve(client)
	}
}
