package harness

import (
	"net/http"
)

// This file does to servers what users do by hand. On the lab, shelve or resize only a server that
// has no volume: its Nova cannot move an attachment.

// Act does one of a server's actions that take no argument, and waits until it is done: lock, unlock, os-stop,
// os-start, pause, unpause, suspend, resume, shelve, unshelve, confirmResize, restore or forceDelete.
func (c *Client) Act(server, action string) {
	c.t.Helper()
	c.Must(http.MethodPost, Servers.Path+"/"+server+"/action", Object{action: nil})
	if action == "lock" || action == "unlock" {
		return
	}
	c.Until(action+" of server "+server, func() bool {
		now := c.Get(Servers, server)
		// No task state shows that a resize is being confirmed.
		confirming := action == "confirmResize" && now.Str("status") == "VERIFY_RESIZE"
		return !busy(now) && !confirming
	})
}

// Resize gives a server the flavor with this ID, and leaves it in VERIFY_RESIZE.
func (c *Client) Resize(server, flavor string) {
	c.t.Helper()
	c.Must(http.MethodPost, Servers.Path+"/"+server+"/action", Object{"resize": Object{"flavorRef": flavor}})
	c.settle(Servers, Object{"id": server})
}

// AttachPort gives a server a further port.
func (c *Client) AttachPort(server, port string) {
	c.t.Helper()
	c.Must(http.MethodPost, Servers.Path+"/"+server+"/os-interface", Object{"interfaceAttachment": Object{"port_id": port}})
}
