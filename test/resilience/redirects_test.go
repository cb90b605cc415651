package resilience

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"berth/contrib/simcloud"
	"berth/test/harness"
)

func redirect(status int, location string) harness.Hook {
	return func(x *harness.Exchange) { x.Reply(status, "").Set("Location", location) }
}

// stranger is a server that fails the test if anybody so much as connects, since a handshake shows the client certificate.
func stranger(t *testing.T) (address string) {
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			t.Error("the run connected to another origin")
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestNothingFollowsARedirectToAnotherOrigin(t *testing.T) {
	type diversion struct {
		profile, request, scheme string
		status                   int
	}
	each(t, map[string]diversion{
		"the password, by 307":   {"plain", "POST /identity", "http", http.StatusTemporaryRedirect},
		"the password, by 308":   {"plain", "POST /identity", "http", http.StatusPermanentRedirect},
		"a read":                 {"plain", "GET /compute", "http", http.StatusFound},
		"a write":                {"plain", "POST .*/servers$", "http", http.StatusTemporaryRedirect},
		"the client certificate": {"client-certificates", "GET /image", "https", http.StatusMovedPermanently},
	}, func(t *testing.T, c diversion) {
		e := harness.Vendor(t, simcloud.Profiles[c.profile])
		elsewhere := c.scheme + "://" + stranger(t)
		e.Always(harness.Match(c.request), redirect(c.status, elsewhere+"/there?ticket=planted"))
		r := e.Run(harness.Cluster()).Fails(fmt.Sprint(c.status), elsewhere+"/there")
		r.Require(!strings.Contains(r.Stdout+r.Stderr, "planted"), "no query in the output")
	})
}

func TestReadyTokenDoesNotFollowARedirect(t *testing.T) {
	e := vendor(t, "plain")
	useVariables(e, "AUTH_TYPE", "token", "TOKEN", e.Token())
	e.Always(harness.Match("GET /identity"), redirect(http.StatusFound, "http://"+stranger(t)))
	e.Run(harness.Cluster()).Refuses("redirect", "OS_AUTH_URL")
}

func TestLoginDoesNotFollowARedirectFromHTTPSToHTTP(t *testing.T) {
	e := vendor(t, "private-ca")
	plain := strings.Replace(authURL(e), "https", "http", 1)
	e.Always(harness.Match("POST /identity"), redirect(http.StatusTemporaryRedirect, plain))
	r := e.Run(harness.Cluster()).Refuses("redirect", plain)
	r.Require(len(r.Requests) == 1, "no second attempt")
}

func TestRedirectDoesNotTurnAWriteIntoARead(t *testing.T) {
	each(t, map[string]int{"301": http.StatusMovedPermanently, "302": http.StatusFound, "303": http.StatusSeeOther}, func(t *testing.T, status int) {
		e := harness.Simulated(t)
		e.Run(harness.Cluster()).Changes()
		e.Always(harness.Match("DELETE .*/os-keypairs/"), func(x *harness.Exchange) { redirect(status, x.Path)(x) })
		e.Run(harness.Absent()).Fails("would turn a DELETE into a GET")
	})
}

func TestRedirectsWithinAnOriginAreFollowed(t *testing.T) {
	e := vendor(t, "plain")
	var redirects atomic.Int32
	// Every request goes once round a front end that moves it to a path below /moved.
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/moved/") {
			http.StripPrefix("/moved", e.Gate).ServeHTTP(w, r)
			return
		}
		status := http.StatusTemporaryRedirect
		if r.Method == http.MethodGet {
			status = http.StatusMovedPermanently
		}
		redirects.Add(1)
		http.Redirect(w, r, "/moved"+r.URL.RequestURI(), status)
	}))
	defer front.Close()
	useEntry(e, passwordAuth(e, "auth_url", front.URL+simcloud.Identity+"/v3"))
	r := lifeCycle(e, everyKind())
	r.Require(int(redirects.Load()) >= len(e.Gate.Log()), "a redirect before every request")
}

func TestRedirectLoopEnds(t *testing.T) {
	e := vendor(t, "plain")
	e.Always(harness.Match("POST /identity"), redirect(http.StatusTemporaryRedirect, authURL(e)+"/auth/tokens"))
	e.Run(harness.Cluster()).Refuses("redirect", "after 10 others")
}
