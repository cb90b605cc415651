package cloud

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gophercloud/gophercloud/v2"
)

// A failure is a request that went wrong. All judgements of what to do about one are in this file.
type failure struct {
	service    string
	status     int    // 0 if no usable reply came
	kind       string // Neutron's name for the error
	reason     string
	requestID  string
	retryAfter time.Duration
	cause      error
}

func (f *failure) Error() string {
	if f.status == 0 {
		return fmt.Sprintf("no answer from %s: %s", f.service, f.reason)
	}
	text := fmt.Sprintf("%s answered %d: %s", f.service, f.status, f.reason)
	if f.requestID != "" {
		text += " (request " + f.requestID + ")"
	}
	return text
}

func (f *failure) Unwrap() error { return f.cause }

func (c *Client) explain(service string, err error) error {
	switch wrapper := err.(type) { //nolint:errorlint // gophercloud returns these bare
	case nil:
		return nil
	case *gophercloud.ErrUnableToReauthenticate:
		service, err = "Keystone", wrapper.ErrReauth
	case *gophercloud.ErrErrorAfterReauthentication:
		err = wrapper.ErrOriginal
	}
	reply, replied := errors.AsType[gophercloud.ErrUnexpectedResponseCode](err)
	if !replied {
		return &failure{service: service, reason: Printable(c.redact(err.Error())), cause: err}
	}
	header := reply.ResponseHeader
	kind, reason := readReason(reply.Body)
	f := &failure{
		service: service, status: reply.Actual, kind: kind, reason: Printable(c.redact(cmp.Or(reason, http.StatusText(reply.Actual)))),
		requestID: Printable(c.redact(requestID(header))),
	}
	if seconds, err := strconv.Atoi(header.Get("Retry-After")); err == nil {
		f.retryAfter = time.Duration(seconds) * time.Second
	} else if date, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		f.retryAfter = date.Sub(cloudTime(header))
	}
	return f
}

func requestID(header http.Header) string {
	return cmp.Or(header.Get("X-Openstack-Request-Id"), header.Get("X-Compute-Request-Id"))
}

// cloudTime is the cloud's clock when it replied.
func cloudTime(header http.Header) time.Time {
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		return date
	}
	return time.Now()
}

var markup = regexp.MustCompile(`<[^>]*>`)

// readReason finds the message in an error body. Octavia and Glance have it at the top, the others under a key of their own.
func readReason(body []byte) (kind, reason string) {
	var fields map[string]json.RawMessage
	if json.Unmarshal(body, &fields) != nil {
		return "", markup.ReplaceAllString(string(body), " ")
	}
	if json.Unmarshal(fields["message"], &reason) == nil {
		return "", markup.ReplaceAllString(reason, " ")
	}
	_ = json.Unmarshal(fields["faultstring"], &reason)
	for _, field := range fields {
		var detail struct{ Type, Message string }
		if json.Unmarshal(field, &detail) == nil && detail.Message != "" {
			return detail.Type, detail.Message
		}
	}
	return "", cmp.Or(reason, string(body))
}

// Printable makes text from the cloud one short line, free of terminal controls.
func Printable(text string) string { return fmt.Sprintf("%.600s", OneLine(text)) }

// OneLine is Printable for text that must stay whole.
func OneLine(text string) string {
	words := strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || !strconv.IsPrint(r) })
	return strings.Join(words, " ")
}

func status(err error) int {
	if f, ok := errors.AsType[*failure](err); ok {
		return f.status
	}
	return 0
}

func isKind(err error, kinds ...string) bool {
	f, ok := errors.AsType[*failure](err)
	return ok && slices.Contains(kinds, f.kind)
}

func isGone(err error) bool { return status(err) == http.StatusNotFound }

func forbidden(err error) bool { return status(err) == http.StatusForbidden }

// unavailable is how a cloud answers that lacks this part of the API or keeps it from us. So may a proxy that is unwell.
func unavailable(err error) bool { return isGone(err) || forbidden(err) }

func isTLS(err error) bool {
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	alert, ok := errors.AsType[*net.OpError](err)
	return unverified || ok && alert.Op == "remote error"
}

func neverSent(err error) bool {
	op, ok := errors.AsType[*net.OpError](err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// passing tells whether the same request may succeed later.
func passing(err error) bool {
	f, ok := errors.AsType[*failure](err)
	switch {
	case !ok || isTLS(err) || errors.Is(err, http.ErrSchemeMismatch) || errors.Is(err, context.Canceled):
		return false
	case f.status == 0 || f.status == http.StatusTooManyRequests:
		return true
	}
	// Octavia answers 500 when the VIP that was asked for is taken.
	return f.status >= 500 && f.status != http.StatusNotImplemented && !strings.Contains(f.reason, "already allocated")
}

// doubt is how long a failed POST may yet take effect: not at all after a refusal, and long if the service was still
// working when the reply was lost.
func doubt(err error) time.Duration {
	switch code := status(err); {
	case !passing(err) || neverSent(err) || code == http.StatusTooManyRequests:
		return 0
	case code == 0 || code == http.StatusGatewayTimeout:
		return 20 * time.Second
	}
	return 2 * time.Second
}

// inUse tells a refused delete that may pass once our other deletes have finished.
func inUse(err error) bool {
	return isKind(err, "NetworkInUse", "SubnetInUse", "SecurityGroupInUse", "RouterInUse", "RouterInterfaceInUseByFloatingIP")
}

// final keeps an error from being retried, where a retry would repeat a write that may have worked.
func final(err error) error {
	if passing(err) {
		return errors.New(err.Error())
	}
	return err
}
