package plan

import (
	"context"
	"slices"
	"strings"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
	"berth/internal/spec"
)

func (p *planner) planSecurityGroups() {
	if slices.ContainsFunc(p.hosts, func(h *host) bool { return p.unfiltered(h.place) }) {
		p.warn("port security is off, so no security group applies: the hosts have no firewall")
	}
	if !slices.ContainsFunc(p.hosts, func(h *host) bool { return !p.unfiltered(h.place) }) {
		return
	}
	inUse := map[string]bool{}
	for _, port := range p.now.Ports {
		for _, groupID := range port.SecurityGroups {
			inUse[groupID] = true
		}
	}
	groups := slice.PreferFirst(p.now.SecurityGroups, func(g cloud.SecurityGroup) bool { return inUse[g.ID] })
	for _, want := range p.want.SecurityGroups {
		have := slice.Find(groups, func(g cloud.SecurityGroup) bool { return g.Name == want.Name })
		if have == nil && want.UserRules != "" { // extra_sec_groups_name has changed, and the user's rules must survive that
			have = slice.Find(groups, func(g cloud.SecurityGroup) bool {
				return strings.HasPrefix(g.Name, want.UserRules) && !strings.HasSuffix(g.Name, cloud.Unfinished)
			})
		}
		p.planSecurityGroup(want, have)
	}
}

func (p *planner) planSecurityGroup(want spec.SecurityGroup, have *cloud.SecurityGroup) {
	var group *future[cloud.SecurityGroup]
	if have != nil {
		if group = existing(*have); have.Name != want.Name {
			p.add(apply.Update, "security group "+have.Name, "rename to "+want.Name, func(ctx context.Context) error {
				return p.cloud.RenameSecurityGroup(ctx, *have, want.Name)
			})
		}
	} else {
		p.Needs[cloud.SecurityGroups]++
		build := p.cloud.CreateSecurityGroup
		if want.UserRules != "" {
			build = p.cloud.CreateEmptySecurityGroup
		}
		group = create(p, "security group "+want.Name, "", func(ctx context.Context) (cloud.SecurityGroup, error) { return build(ctx, want.Name) })
		// The subnet is on the longest chain, and Neutron has few workers.
		group.step.After = []*apply.Step{p.home.subnet.step}
	}
	if p.groups[want.Name] = group; want.UserRules != "" {
		return
	}
	var rules []spec.Rule
	for _, rule := range want.Rules {
		remotes := []string{rule.Remote}
		if rule.Remote == spec.FromSubnet {
			remotes = p.subnets()
		}
		for _, rule.Remote = range remotes {
			rules = append(rules, rule)
		}
	}
	missing, surplus := group.value.Compare(rules)
	if have != nil && len(missing)+len(surplus) == 0 {
		return
	}
	p.Needs[cloud.SecurityGroupRules] += len(missing)
	var changes []string
	for _, rule := range missing {
		routine := rule.Egress && strings.HasSuffix(rule.Remote, "/0") || rule.IPv6 && rule.Remote == spec.FromGroup
		if have != nil || !routine {
			changes = append(changes, "allow "+rule.String())
		}
	}
	for _, rule := range surplus {
		changes = append(changes, "stop "+have.Meaning(rule).String())
	}
	verb := map[bool]apply.Verb{true: apply.Create, false: apply.Update}[have == nil]
	p.firewall = append(p.firewall, p.add(verb, "rules of "+want.Name, strings.Join(changes, "; "), func(ctx context.Context) error {
		return p.cloud.SetRules(ctx, group.value, rules)
	}, group.step))
}

func (p *planner) removeSecurityGroups() {
	for _, group := range p.now.SecurityGroups {
		wanted := slices.ContainsFunc(p.want.SecurityGroups, func(want spec.SecurityGroup) bool {
			used := p.groups[want.Name] // nil with port security off; the group is idle then, but may hold the user's rules
			return used == nil && want.Name == group.Name || used != nil && used.value.ID == group.ID
		})
		if wanted {
			continue
		}
		member := func(port cloud.Port) bool { return slices.Contains(port.SecurityGroups, group.ID) }
		if stranger := slice.Find(p.now.Neighbours, func(port cloud.Port) bool { return member(port) && !p.goesWithServer(port) }); stranger != nil {
			if p.want.Absent {
				p.refusePort(*stranger, "is in the cluster's security group "+group.Name)
			} else {
				p.warn("security group %s is no longer needed, but is kept because port %s uses it", group, stranger)
			}
			continue
		}
		var needs []*apply.Step
		for _, port := range slice.Filter(p.now.Ports, member) {
			needs = append(needs, p.gone[port.ID])
		}
		for _, port := range slice.Filter(p.now.Neighbours, member) {
			needs = append(needs, p.gone[port.DeviceID])
		}
		for _, h := range p.hosts {
			if h.have.Port != nil && member(*h.have.Port) {
				needs = append(needs, h.portReady)
			}
		}
		p.add(apply.Delete, "security group "+group.Name, "", with(p.cloud.DeleteSecurityGroup, group), needs...)
	}
}
