package cloud

import (
	"context"
	"errors"
	"fmt"

	"berth/internal/slice"
)

// A FloatingIP is Neutron's.
type FloatingIP struct {
	Meta
	Address   string `json:"floating_ip_address"`
	NetworkID string `json:"floating_network_id"`
	PortID    string `json:"port_id"`
	RouterID  string `json:"router_id"`
	Revision  *int   `json:"revision_number"`
}

// Forwarded tells an address with port forwardings, which looks free and is not.
func (f FloatingIP) Forwarded() bool { return f.PortID == "" && f.RouterID != "" }

func (c *Client) listFloatingIPs(ctx context.Context) ([]FloatingIP, error) {
	addresses, err := listMarked[FloatingIP](ctx, c.neutron.at("floatingips").where("project_id", c.project))
	return slice.Filter(addresses, func(f FloatingIP) bool { return f.Project == c.project }), err
}

// A Target is the port and fixed address that a floating IP leads to.
type Target struct{ PortID, IP string }

func (t Target) fields() fields {
	return fields{"port_id": id(t.PortID), "fixed_ip_address": id(t.IP)}
}

// AllocateFloatingIP makes an address that is marked and attached from the start.
func (c *Client) AllocateFloatingIP(ctx context.Context, owner, poolID string, to Target) (FloatingIP, error) {
	body := to.fields()
	body["floating_network_id"], body["description"] = id(poolID), c.slotMarker(owner)
	made, err := create(ctx, c.neutron.at("floatingips"), "floatingip", fields{"floatingip": body}, func(ctx context.Context) (*FloatingIP, error) {
		addresses, err := c.listFloatingIPs(ctx)
		return slice.Find(addresses, func(f FloatingIP) bool { return f.PortID == to.PortID }), err
	})
	if err == nil {
		c.memory.remember("floatingips", made.ID)
	}
	return made, explainUnrouted(err)
}

// AttachFloatingIP attaches an address only if it is free; Neutron itself would take it from its port without a word.
func (c *Client) AttachFloatingIP(ctx context.Context, address FloatingIP, to Target) error {
	return explainUnrouted(c.amendFloatingIP(ctx, address, func(now FloatingIP) (fields, error) {
		switch now.PortID {
		case to.PortID:
			return nil, nil
		case "":
			return to.fields(), nil
		}
		return nil, fmt.Errorf("somebody has just attached it to port %s, where it stays", now.PortID)
	}))
}

// DetachFloatingIP takes the address off the port where it was seen, and off no other.
func (c *Client) DetachFloatingIP(ctx context.Context, address FloatingIP) error {
	return c.amendFloatingIP(ctx, address, func(now FloatingIP) (fields, error) {
		if now.PortID != address.PortID {
			return nil, nil
		}
		return fields{"port_id": nil}, nil
	})
}

// DisownFloatingIP clears our marker, so that the address is the user's from now on.
func (c *Client) DisownFloatingIP(ctx context.Context, address FloatingIP) error {
	return c.updateOurs(ctx, "floatingip", address.Meta, fields{"description": ""})
}

// ReleaseFloatingIP cannot be undone, so it first checks that nobody has claimed or moved the address since it was seen.
func (c *Client) ReleaseFloatingIP(ctx context.Context, address FloatingIP) error {
	e := c.neutron.at("floatingips", address.ID)
	now, err := get[FloatingIP](ctx, e, "floatingip")
	switch {
	case isGone(err):
		return nil
	case err != nil:
		return err
	case now.Description != address.Description || now.Forwarded() || now.PortID != "" && now.PortID != address.PortID:
		return fmt.Errorf("somebody has just put it to use, so it is kept")
	}
	err = e.delete(ctx)
	if err != nil && ctx.Err() == nil { // it must at least lead nowhere, or it would hold the router's interface
		return errors.Join(err, c.DetachFloatingIP(ctx, address))
	}
	return err
}

func (c *Client) amendFloatingIP(ctx context.Context, address FloatingIP, decide func(FloatingIP) (fields, error)) error {
	return amend(ctx, c.neutron.at("floatingips", address.ID), "floatingip", func(now FloatingIP) (fields, *int, error) {
		changes, err := decide(now)
		return changes, now.Revision, err
	})
}

// explainUnrouted keeps Neutron's 404 from being read as a missing address.
func explainUnrouted(err error) error {
	if isKind(err, "ExternalGatewayForFloatingIPNotFound") {
		return fmt.Errorf("no router joins the subnet to the address's external network; add one, or use hosts without floating IPs: %w", err)
	}
	return err
}
