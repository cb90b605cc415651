package cloud

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
)

const mostRedirects = 10

// checkRedirect is the client's redirect policy. A redirect that is not followed becomes the reply, with the objection
// as its text, so it fails as any other refusal does. An error from here would pass for a lost reply, and be retried.
func checkRedirect(next *http.Request, earlier []*http.Request) error {
	objection := objectionTo(next, earlier)
	if objection == "" {
		return nil
	}
	target := origin(next.URL) + next.URL.EscapedPath() // the rest may hold a secret
	_ = next.Response.Body.Close()
	next.Response.Body = io.NopCloser(strings.NewReader(fmt.Sprintf("a redirect to %s, which %s", target, objection)))
	return http.ErrUseLastResponse
}

func objectionTo(next *http.Request, earlier []*http.Request) string {
	first := earlier[0]
	switch {
	case origin(next.URL) != origin(first.URL):
		// Dropping headers would not do: the password is in the body, and the client certificate in the handshake.
		return fmt.Sprintf("would take the login away from %s; if you trust that address, give it as auth_url or as the "+
			"service's endpoint_override", origin(first.URL))
	case next.Method != first.Method:
		return fmt.Sprintf("would turn a %s into a %s; give the service's own address as auth_url or as its endpoint_override",
			first.Method, next.Method)
	case len(earlier) > mostRedirects:
		return fmt.Sprintf("comes after %d others", mostRedirects)
	}
	return ""
}

// origin returns a URL's scheme, host and port, spelled so that equal ones compare equal.
func origin(address *url.URL) string {
	usualPort := map[string]string{"http": "80", "https": "443"}[address.Scheme]
	host := strings.TrimSuffix(address.Host, ":"+usualPort)
	return address.Scheme + "://" + strings.ToLower(host)
}
