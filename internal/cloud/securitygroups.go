package cloud

import (
	"context"
	"net/http"
	"slices"
	"time"

	"berth/internal/slice"
	"berth/internal/spec"
)

// A SecurityGroup is Neutron's.
type SecurityGroup struct {
	Meta
	Rules    []Rule `json:"security_group_rules"`
	Stateful *bool  `json:"stateful"` // nil where all groups are
	Updated  string `json:"updated_at"`
}

// A Rule is a security group's.
type Rule struct {
	ID           string `json:"id"`
	Description  string `json:"description"`
	Created      string `json:"created_at"`
	Direction    string `json:"direction"`
	EtherType    string `json:"ethertype"`
	Protocol     string `json:"protocol"`
	From         int    `json:"port_range_min"`
	To           int    `json:"port_range_max"`
	Prefix       string `json:"remote_ip_prefix"`
	RemoteGroup  string `json:"remote_group_id"`
	AddressGroup string `json:"remote_address_group_id"`
}

// MadeFor returns the name of the group that Berth made the rule for, or "" if it lacks the cluster's marker.
func (r Rule) MadeFor(cluster string) string {
	found := readMark(r.Description)
	if found.cluster != cluster || found.version != v2 || found.displaced {
		return ""
	}
	return found.key
}

// Meaning says what one of the group's rules admits.
func (g SecurityGroup) Meaning(r Rule) spec.Rule {
	rule := spec.Rule{Egress: r.Direction == "egress", IPv6: r.EtherType == "IPv6", Protocol: r.Protocol, From: r.From, To: r.To, Remote: r.Prefix}
	if r.RemoteGroup == g.ID {
		rule.Remote = spec.FromGroup
	} else if other := r.RemoteGroup + r.AddressGroup; other != "" {
		rule.Remote = "group " + other
	}
	return rule.Normal()
}

// Compare returns the wanted rules that the group lacks, and its rules that are not wanted.
func (g SecurityGroup) Compare(want []spec.Rule) (missing []spec.Rule, surplus []Rule) {
	lacking := map[spec.Rule]bool{}
	for _, rule := range want {
		lacking[rule] = true
	}
	for _, rule := range g.Rules {
		if !lacking[g.Meaning(rule)] {
			surplus = append(surplus, rule)
		}
		lacking[g.Meaning(rule)] = false
	}
	for _, rule := range want {
		if lacking[rule] {
			missing, lacking[rule] = append(missing, rule), false
		}
	}
	return missing, surplus
}

// Unfinished ends the name of a group that may still have the rules of the cloud's template. It gets its own name only
// once those are gone: afterwards, nobody could tell them from rules that a person added.
const Unfinished = " (unfinished)"

// CreateSecurityGroup makes an unfinished group.
func (c *Client) CreateSecurityGroup(ctx context.Context, name string) (SecurityGroup, error) {
	group, err := createNamed[SecurityGroup](ctx, c.neutron.at("security-groups"), name+Unfinished, fields{})
	if err == nil && group.Stateless() {
		err = c.MakeStateful(ctx, group)
	}
	return group, err
}

// Stateless tells a group that lets no reply through unless a rule admits it.
func (g SecurityGroup) Stateless() bool { return g.Stateful != nil && !*g.Stateful }

// MakeStateful works only while no port is in the group.
func (c *Client) MakeStateful(ctx context.Context, group SecurityGroup) error {
	return c.updateOurs(ctx, "security_group", group.Meta, fields{"stateful": true})
}

// RenameSecurityGroup leaves its rules as they are.
func (c *Client) RenameSecurityGroup(ctx context.Context, group SecurityGroup, name string) error {
	return c.updateOurs(ctx, "security_group", group.Meta, fields{"name": name})
}

// DeleteSecurityGroup deletes a group with its rules.
func (c *Client) DeleteSecurityGroup(ctx context.Context, group SecurityGroup) error {
	return deleteOurs(ctx, c.neutron.at("security-groups", group.ID), group.Meta)
}

// GotLater tells a rule that the group was surely not born with.
func (g SecurityGroup) GotLater(r Rule) bool {
	born, known := neutronTime(g.Created)
	added, _ := neutronTime(r.Created)
	return known && added.Sub(born) > 2*time.Second
}

// FinishSecurityGroup turns an unfinished group into one that has its name, and just the wanted and the kept rules.
func (c *Client) FinishSecurityGroup(ctx context.Context, group SecurityGroup, name string, want []spec.Rule, keep []Rule) error {
	if err := c.DeleteRules(ctx, group, slice.Filter(group.Rules, func(r Rule) bool { return !slices.Contains(keep, r) })); err != nil {
		return err
	}
	group.Rules = keep
	if err := c.AddRules(ctx, group, name, want); err != nil {
		return err
	}
	return c.RenameSecurityGroup(ctx, group, name)
}

// AddRules adds those that the group lacks. Their marker has the name that the group has in the input.
func (c *Client) AddRules(ctx context.Context, group SecurityGroup, name string, want []spec.Rule) error {
	if err := mustOwn(group.Meta); err != nil {
		return err
	}
	conflicts := 0
	return retry(ctx, func() error {
		for {
			missing, _ := group.Compare(want)
			if len(missing) == 0 {
				return nil
			}
			body := slice.Map(missing, func(r spec.Rule) fields { return ruleFields(group.ID, r).with("description", c.ruleMarker(name)) })
			_, err := c.neutron.at("security-group-rules").once(ctx, http.MethodPost, fields{"security_group_rules": body})
			duplicate := isKind(err, "SecurityGroupRuleExists") && conflicts < 3
			if !duplicate && doubt(err) == 0 {
				return err
			}
			// One duplicate fails the whole batch, so look before sending it again.
			now, lookErr := get[SecurityGroup](ctx, c.neutron.at("security-groups", group.ID), "security_group")
			if lookErr != nil {
				return lookErr
			}
			if group.Rules = now.Rules; !duplicate {
				return err
			}
			conflicts++
		}
	})
}

// DeleteRules deletes some of the group's rules.
func (c *Client) DeleteRules(ctx context.Context, group SecurityGroup, rules []Rule) error {
	if err := mustOwn(group.Meta); err != nil {
		return err
	}
	return together(ctx, slice.Map(rules, func(r Rule) func(context.Context) error { return c.neutron.at("security-group-rules", r.ID).delete })...)
}

func ruleFields(groupID string, r spec.Rule) fields {
	f := fields{"security_group_id": id(groupID), "direction": "ingress", "ethertype": "IPv4"}
	if r.Egress {
		f["direction"] = "egress"
	}
	if r.IPv6 {
		f["ethertype"] = "IPv6"
	}
	if r.Remote == spec.FromGroup {
		f["remote_group_id"] = id(groupID)
	} else {
		f["remote_ip_prefix"] = id(r.Remote)
	}
	return f.with("protocol", r.Protocol).with("port_range_min", r.From).with("port_range_max", r.To)
}

// AdmitsSSH tells whether anyone outside the group may connect to port 22.
func (g SecurityGroup) AdmitsSSH() bool {
	return slices.ContainsFunc(g.Rules, func(rule Rule) bool {
		r := g.Meaning(rule)
		return !r.Egress && !r.IPv6 && r.Remote != spec.FromGroup && (r.Protocol == "" || r.Protocol == "tcp" && (r.From == 0 || r.From <= 22 && 22 <= r.To))
	})
}
