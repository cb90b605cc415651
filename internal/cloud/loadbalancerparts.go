package cloud

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"berth/internal/slice"
)

// The parts have the names that kubespray's Terraform gives them.
const (
	listenerName = "api-listener"
	poolName     = "api-pool"
	monitorName  = "api-monitor"
)

// Parts are what serves the API on a load balancer. Other listeners and pools are the user's.
type Parts struct {
	Listener *Listener
	Pool     *Pool
	Members  []Member
	Monitor  *Monitor

	OtherListeners []Listener
}

// A Listener is Octavia's.
type Listener struct {
	Meta
	Up     bool   `json:"admin_state_up"`
	Port   int    `json:"protocol_port"`
	PoolID string `json:"default_pool_id"`
	ListenerSettings
}

// ListenerSettings can be changed in place. Zero values are not sent.
type ListenerSettings struct {
	ClientIdle int      `json:"timeout_client_data,omitempty"` // milliseconds, like the next two
	MemberIdle int      `json:"timeout_member_data,omitempty"`
	Connect    int      `json:"timeout_member_connect,omitempty"`
	Allowed    []string `json:"allowed_cidrs,omitempty"` // empty means everyone
}

// A Pool is Octavia's.
type Pool struct {
	Meta
	Up        bool                  `json:"admin_state_up"`
	MonitorID string                `json:"healthmonitor_id"`
	Members   []struct{ ID string } `json:"members"`
}

// A Member is a master in the pool.
type Member struct {
	Meta
	Address  string `json:"address"`
	Port     int    `json:"protocol_port"`
	SubnetID string `json:"subnet_id"`
	Health   string `json:"operating_status"`
	Weight   *int   `json:"weight"`
	Backup   bool   `json:"backup"`
	Up       *bool  `json:"admin_state_up"`
}

// Endpoint is what Octavia tells members apart by.
func (m Member) Endpoint() string { return m.Address + ":" + strconv.Itoa(m.Port) }

// A Monitor is Octavia's.
type Monitor struct {
	Meta
	Enabled bool   `json:"admin_state_up"`
	Type    string `json:"type"`
	MonitorSettings
}

// MonitorSettings can be changed in place.
type MonitorSettings struct {
	Delay   int    `json:"delay"`
	Timeout int    `json:"timeout"`
	Up      int    `json:"max_retries"`
	Down    int    `json:"max_retries_down"`
	Path    string `json:"url_path"`
}

// Unready returns a part that is not ACTIVE, or nil.
func (p Parts) Unready() *Meta {
	all := slice.Map(p.Members, func(m Member) Meta { return m.Meta })
	if p.Listener != nil {
		all = append(all, p.Listener.Meta)
	}
	if p.Pool != nil {
		all = append(all, p.Pool.Meta)
	}
	if p.Monitor != nil {
		all = append(all, p.Monitor.Meta)
	}
	return cmp.Or(slice.Find(all, func(m Meta) bool { return m.Provisioning == "ERROR" }), slice.Find(all, func(m Meta) bool { return m.Provisioning != "ACTIVE" }))
}

// getPart reads a part that the load balancer names, and returns nil if that is gone or going.
func getPart[T any, P resource[T]](ctx context.Context, c *Client, lb LoadBalancer, kind, partID string) (*T, error) {
	part, err := get[T](ctx, c.octavia.at(kind+"s", partID), kind)
	if isGone(err) {
		return nil, c.confirmGone(ctx, lb, partID, err)
	}
	if P(&part).meta().Leaving() {
		return nil, nil
	}
	return &part, err
}

// confirmGone returns the 404 as an error if the load balancer, at rest, still has the part.
func (c *Client) confirmGone(ctx context.Context, lb LoadBalancer, partID string, notFound error) error {
	now, err := c.getLoadBalancer(ctx, lb.ID)
	if err != nil || now == nil || now.Provisioning != "ACTIVE" {
		return err
	}
	if slices.Contains(slices.Concat(now.Listeners, now.Pools), struct{ ID string }{partID}) {
		return notFound
	}
	return nil
}

// findPart tells the part that has our marker or the usual name from the user's own.
func findPart[T any, P resource[T]](ctx context.Context, c *Client, lb LoadBalancer, kind, name string, among []struct{ ID string }) (ours *T, others []T, err error) {
	for _, candidate := range among {
		switch part, err := getPart[T, P](ctx, c, lb, kind, candidate.ID); {
		case err != nil:
			return nil, nil, err
		case part == nil:
		case ours == nil && (P(part).meta().Name == name || readMark(P(part).meta().Description).is(c.cluster, v1)):
			ours = part
		default:
			others = append(others, *part)
		}
	}
	return ours, others, nil
}

func (c *Client) readParts(ctx context.Context, lb LoadBalancer) (p Parts, err error) {
	err = together(ctx, func(ctx context.Context) (err error) {
		p.Listener, p.OtherListeners, err = findPart[Listener](ctx, c, lb, "listener", listenerName, lb.Listeners)
		return err
	}, func(ctx context.Context) (err error) {
		p.Pool, _, err = findPart[Pool](ctx, c, lb, "pool", poolName, lb.Pools)
		return err
	})
	if err != nil || p.Pool == nil {
		return p, err
	}
	err = together(ctx, func(ctx context.Context) (err error) {
		p.Members, err = c.listMembers(ctx, lb, *p.Pool)
		return err
	}, func(ctx context.Context) (err error) {
		if p.Pool.MonitorID != "" {
			p.Monitor, err = getPart[Monitor](ctx, c, lb, "healthmonitor", p.Pool.MonitorID)
		}
		if p.Monitor != nil && p.Monitor.Type == "TCP" {
			p.Monitor.Path = "" // Queens gives it one all the same
		}
		return err
	})
	return p, err
}

// listMembers reads by ID any member that the pool names and the list lacks, and drops any that only the list has.
func (c *Client) listMembers(ctx context.Context, lb LoadBalancer, pool Pool) (members []Member, err error) {
	listed, err := list[Member](ctx, c.octavia.at("pools", pool.ID, "members"), "members")
	if isGone(err) {
		return nil, c.confirmGone(ctx, lb, pool.ID, err)
	} else if err != nil {
		return nil, err
	}
	for _, named := range pool.Members {
		member := slice.Find(listed, func(m Member) bool { return m.ID == named.ID && m.Provisioning == "ACTIVE" })
		if member == nil {
			read, err := get[Member](ctx, c.octavia.at("pools", pool.ID, "members", named.ID), "member")
			if isGone(err) {
				continue
			} else if err != nil {
				return nil, err
			}
			member = &read
		}
		if !member.Leaving() {
			members = append(members, *member)
		}
	}
	return members, nil
}

// add creates a part, and returns its ID.
func (c *Client) add(ctx context.Context, lbID, kind string, body fields, existing func(Parts) *Meta) (string, error) {
	var partID string
	made := func(p Parts) bool {
		if part := existing(p); part != nil {
			partID = part.ID
		}
		return partID != ""
	}
	r, err := c.change(ctx, lbID, c.octavia.at(kind+"s"), http.MethodPost, fields{kind: body}, made)
	if err != nil || partID != "" {
		return partID, err
	}
	part, err := member[Meta](r, kind)
	return part.ID, err
}

func never(Parts) bool { return false }

func (c *Client) update(ctx context.Context, lbID, kind, partID string, changes fields) error {
	_, err := c.change(ctx, lbID, c.octavia.at(kind+"s", partID), http.MethodPut, fields{kind: changes}, never)
	return err
}

// DeletePart deletes a listener or healthmonitor, to make room for one with a setting that cannot be changed in place.
func (c *Client) DeletePart(ctx context.Context, lbID, kind, partID string) error {
	_, err := c.change(ctx, lbID, c.octavia.at(kind+"s", partID), http.MethodDelete, nil, never)
	return err
}

// EnablePool undoes the disabling of the pool.
func (c *Client) EnablePool(ctx context.Context, lbID, poolID string) error {
	return c.update(ctx, lbID, "pool", poolID, fields{"admin_state_up": true})
}

func (s ListenerSettings) fields(poolID string) fields {
	f := fields{"admin_state_up": true}.with("default_pool_id", poolID).
		with("timeout_client_data", s.ClientIdle).with("timeout_member_data", s.MemberIdle).with("timeout_member_connect", s.Connect)
	if len(s.Allowed) > 0 {
		f["allowed_cidrs"] = s.Allowed
	}
	return f
}

// CreateListener passes TCP through, so that client certificates reach the API. poolID is empty if there is no pool yet.
func (c *Client) CreateListener(ctx context.Context, lbID string, port int, poolID string, s ListenerSettings) (string, error) {
	body := s.fields(poolID).with("name", listenerName).with("description", c.marker()).
		with("loadbalancer_id", id(lbID)).with("protocol", "TCP").with("protocol_port", port)
	return c.add(ctx, lbID, "listener", body, func(p Parts) *Meta {
		if p.Listener == nil {
			return nil
		}
		return &p.Listener.Meta
	})
}

// UpdateListener sends the settings, and the pool if poolID is not empty.
func (c *Client) UpdateListener(ctx context.Context, lbID, listenerID, poolID string, s ListenerSettings) error {
	return c.update(ctx, lbID, "listener", listenerID, s.fields(poolID))
}

// CreatePool makes the listener's pool.
func (c *Client) CreatePool(ctx context.Context, lb LoadBalancer, listenerID string) (string, error) {
	body := fields{"name": poolName, "description": c.marker(), "listener_id": id(listenerID), "protocol": "TCP", "lb_algorithm": Algorithm(lb.Provider)}
	return c.add(ctx, lb.ID, "pool", body, func(p Parts) *Meta {
		if p.Pool == nil {
			return nil
		}
		return &p.Pool.Meta
	})
}

// SetMembers replaces the pool's members in one change.
func (c *Client) SetMembers(ctx context.Context, lbID, poolID string, members []Member) error {
	body := slice.Map(members, func(m Member) fields {
		// Octavia resets whatever is left out, which would undo an operator's drain.
		f := fields{"name": m.Name, "address": id(m.Address), "protocol_port": m.Port}.
			with("subnet_id", m.SubnetID).with("backup", m.Backup).with("admin_state_up", m.Up)
		if m.Weight != nil {
			f["weight"] = *m.Weight
		}
		return f
	})
	_, err := c.change(ctx, lbID, c.octavia.at("pools", poolID, "members"), http.MethodPut, fields{"members": body}, func(p Parts) bool {
		return SameMembers(p.Members, members)
	})
	return err
}

// SameMembers compares two pools' worth of members.
func SameMembers(a, b []Member) bool {
	return slices.Equal(slice.Set(slice.Map(a, Member.Endpoint)...), slice.Set(slice.Map(b, Member.Endpoint)...))
}

func (s MonitorSettings) fields() fields {
	return fields{"admin_state_up": true, "delay": s.Delay, "timeout": s.Timeout, "max_retries": s.Up, "max_retries_down": s.Down}.with("url_path", s.Path)
}

// CreateMonitor makes the pool's health monitor.
func (c *Client) CreateMonitor(ctx context.Context, lbID, poolID string, m Monitor) error {
	body := m.fields().with("name", monitorName).with("type", m.Type).with("pool_id", id(poolID))
	_, err := c.add(ctx, lbID, "healthmonitor", body, func(p Parts) *Meta {
		if p.Monitor == nil {
			return nil
		}
		return &p.Monitor.Meta
	})
	if status(err) == http.StatusNotImplemented { // OVN before Wallaby has no monitors
		return fmt.Errorf("%w; set k8s_master_loadbalancer_monitor to tcp, or to none if the provider has no monitors at all", err)
	}
	return err
}

// UpdateMonitor sends the settings.
func (c *Client) UpdateMonitor(ctx context.Context, lbID, monitorID string, s MonitorSettings) error {
	return c.update(ctx, lbID, "healthmonitor", monitorID, s.fields())
}
