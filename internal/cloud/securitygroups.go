package cloud

import (
	"context"
	"net/http"
	"slices"

	"berth/internal/slice"
	"berth/internal/spec"
)

// A SecurityGroup is Neutron's.
type SecurityGroup struct {
	Meta
	Rules   []Rule `json:"security_group_rules"`
	Updated string `json:"updated_at"`
}

// A Rule is a security group's.
type Rule struct {
	ID           string `json:"id"`
	Direction    string `json:"direction"`
	EtherType    string `json:"ethertype"`
	Protocol     string `json:"protocol"`
	From         int    `json:"port_range_min"`
	To           int    `json:"port_range_max"`
	Prefix       string `json:"remote_ip_prefix"`
	RemoteGroup  string `json:"remote_group_id"`
	AddressGroup string `json:"remote_address_group_id"`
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

// CreateSecurityGroup makes a group, which is born with the cloud's template rules.
func (c *Client) CreateSecurityGroup(ctx context.Context, name string) (SecurityGroup, error) {
	return createNamed[SecurityGroup](ctx, c.neutron.at("security-groups"), name, fields{})
}

// Unfinished ends the name of a group that CreateEmptySecurityGroup has not emptied yet.
const Unfinished = " (unfinished)"

// CreateEmptySecurityGroup makes a group for the user's own rules. It gets its name only once the template rules are
// gone: afterwards, nobody could tell them from the user's.
func (c *Client) CreateEmptySecurityGroup(ctx context.Context, name string) (SecurityGroup, error) {
	group, err := c.CreateSecurityGroup(ctx, name+Unfinished)
	if err == nil {
		err = c.SetRules(ctx, group, nil)
	}
	if err == nil {
		err = c.RenameSecurityGroup(ctx, group, name)
	}
	return group, err
}

// RenameSecurityGroup leaves its rules as they are.
func (c *Client) RenameSecurityGroup(ctx context.Context, group SecurityGroup, name string) error {
	return c.updateOurs(ctx, "security_group", group.Meta, fields{"name": name})
}

// DeleteSecurityGroup deletes a group with its rules.
func (c *Client) DeleteSecurityGroup(ctx context.Context, group SecurityGroup) error {
	return deleteOurs(ctx, c.neutron.at("security-groups", group.ID), group.Meta)
}

// SetRules adds before it removes, so that traffic that stays allowed is never cut.
func (c *Client) SetRules(ctx context.Context, group SecurityGroup, want []spec.Rule) error {
	if err := mustOwn(group.Meta); err != nil {
		return err
	}
	conflicts := 0
	err := retry(ctx, func() error {
		for {
			missing, _ := group.Compare(want)
			if len(missing) == 0 {
				return nil
			}
			body := slice.Map(missing, func(r spec.Rule) fields { return ruleFields(group.ID, r) })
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
	if err != nil {
		return err
	}
	_, surplus := group.Compare(want)
	return together(ctx, slice.Map(surplus, func(r Rule) func(context.Context) error { return c.neutron.at("security-group-rules", r.ID).delete })...)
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
