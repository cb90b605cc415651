package main

import (
	"cmp"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

// request is a line of the lab's request log.
type request struct {
	Start  float64 `json:"t"` // in seconds
	MS     float64 `json:"ms"`
	Port   int     `json:"port"` // tells the services apart
	Method string  `json:"method"`
	Path   string  `json:"path"`
	Status int     `json:"status"`
}

// A burst is a run of like requests: the polls of one wait, or one write for many hosts.
type burst struct {
	request
	end, slowestMS float64
	count          int
}

// A longer silence than this many seconds ends a burst.
const longestPause = 6

var identifier = regexp.MustCompile(`[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}`)

// timeline prints a line for each burst, in the order in which they began.
func timeline(requests []request) string {
	var out strings.Builder
	out.WriteString("    start  duration  count  slowest  request\n")
	bursts := fold(requests)
	for _, b := range bursts {
		fmt.Fprintf(&out, "  %7.2f  %8.2f  %5d  %7.2f  %s %s", b.Start-bursts[0].Start, b.end-b.Start, b.count, b.slowestMS/1000, b.Method, b.Path)
		if b.Status >= http.StatusBadRequest {
			fmt.Fprintf(&out, " -> %d", b.Status)
		}
		out.WriteString("\n")
	}
	return out.String()
}

func fold(requests []request) []*burst {
	var bursts []*burst
	open := map[request]*burst{}
	for _, r := range slices.SortedStableFunc(slices.Values(requests), func(a, b request) int { return cmp.Compare(a.Start, b.Start) }) {
		path, _, _ := strings.Cut(r.Path, "?")
		r.Path = identifier.ReplaceAllString(path, "ID")
		kind := request{Port: r.Port, Method: r.Method, Path: r.Path, Status: r.Status}
		b := open[kind]
		if b == nil || r.Start > b.end+longestPause {
			if r.Method != http.MethodGet {
				// The polls that follow a new write are a new wait.
				for other := range open {
					if other.Port == r.Port && other.Method == http.MethodGet {
						delete(open, other)
					}
				}
			}
			b = &burst{request: r}
			bursts, open[kind] = append(bursts, b), b
		}
		b.count++
		b.end = max(b.end, r.Start+r.MS/1000)
		b.slowestMS = max(b.slowestMS, r.MS)
	}
	return bursts
}
