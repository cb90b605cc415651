package simcloud_test

import (
	"io"
	"net"
	"strings"
	"testing"

	"berth/test/harness"
)

func TestDrainServesWhatClientsSentBeforeTheyDied(t *testing.T) {
	t.Parallel()
	e := harness.Simulated(t)
	const rounds, clients = 20, 10
	for round := range rounds {
		for range clients {
			client, err := net.Dial("tcp", strings.TrimPrefix(e.Endpoint.URL, "http://"))
			if err != nil {
				t.Fatal(err)
			}
			_, err = io.WriteString(client, "DELETE /network/v2.0/ports/a HTTP/1.1\r\nHost: cloud\r\n\r\n")
			want(t, "sending", err, nil)
			want(t, "hanging up", client.Close(), nil)
		}
		e.Drain()
		log := e.Gate.Log()
		want(t, "requests", len(log), (round+1)*clients)
		for _, request := range log {
			want(t, "answered", request.Status != 0, true)
		}
	}
}
