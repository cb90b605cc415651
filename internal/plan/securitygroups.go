package plan

import (
	"cmp"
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
	for _, want := range p.neededGroups() {
		switch have := p.findSecurityGroup(want); {
		case have == nil:
			p.createSecurityGroup(want)
		case isUnfinished(*have):
			p.keepSecurityGroup(want, *have)
			p.finishGroup(want, p.groups[want.Name])
		default:
			p.keepSecurityGroup(want, *have)
			p.restoreSecurityGroup(want, *have)
		}
	}
}

func (p *planner) neededGroups() []spec.SecurityGroup {
	return slice.Filter(p.want.SecurityGroups, func(g spec.SecurityGroup) bool { return !g.Spare })
}

func isUnfinished(group cloud.SecurityGroup) bool {
	return strings.HasSuffix(group.Name, cloud.Unfinished)
}

func (p *planner) hasPortIn(group cloud.SecurityGroup) bool {
	return slices.ContainsFunc(p.now.Ports, func(port cloud.Port) bool { return slices.Contains(port.SecurityGroups, group.ID) })
}

// findSecurityGroup finds a group under another name too, since other people's rules in it must survive a renaming.
func (p *planner) findSecurityGroup(want spec.SecurityGroup) *cloud.SecurityGroup {
	groups := slice.PreferFirst(p.now.SecurityGroups, p.hasPortIn)
	named := func(g cloud.SecurityGroup) bool { return strings.TrimSuffix(g.Name, cloud.Unfinished) == want.Name }
	renamed := func(g cloud.SecurityGroup) bool {
		if want.UserRules != "" { // extra_sec_groups_name has changed
			return strings.HasPrefix(g.Name, want.UserRules) && !isUnfinished(g)
		}
		return slices.ContainsFunc(g.Rules, func(r cloud.Rule) bool { return p.madeFor(r) == want.Name })
	}
	isUsersGroup := func(g cloud.SecurityGroup) bool { return want.UserRules != "" && p.servesAs(want, g) }
	return cmp.Or(slice.Find(groups, named), slice.Find(groups, renamed), slice.Find(groups, isUsersGroup))
}

// servesAs tells a group with an unknown name, and no rule of Berth's, that holds the hosts that the wanted one is for.
func (p *planner) servesAs(want spec.SecurityGroup, group cloud.SecurityGroup) bool {
	knownName := slices.ContainsFunc(p.want.SecurityGroups, func(g spec.SecurityGroup) bool { return g.Name == group.Name })
	if knownName || isUnfinished(group) || slices.ContainsFunc(group.Rules, p.isOurRule) {
		return false
	}
	members := slice.Filter(p.hosts, func(h *host) bool { return h.have.Port != nil && slices.Contains(h.have.Port.SecurityGroups, group.ID) })
	return len(members) > 0 && !slices.ContainsFunc(members, func(h *host) bool { return !slices.Contains(h.SecurityGroups, want.Name) })
}

const statelessAdvice = "Neutron changes that only while no port is in a group. Take all ports out of the cluster's groups, and run again"

func (p *planner) createSecurityGroup(want spec.SecurityGroup) {
	if unmarked := slice.Find(p.now.OtherGroups, func(g cloud.SecurityGroup) bool { return g.Name == want.Name && p.hasPortIn(g) }); unmarked != nil {
		p.refuseUnmarked("security group", unmarked.Meta)
	}
	if stateless := slice.Find(p.now.SecurityGroups, func(g cloud.SecurityGroup) bool { return g.Stateless() && p.hasPortIn(g) }); stateless != nil {
		p.refuse("security group %s is stateless, and no port can be in both it and the new group %s. %s", stateless, want.Name, statelessAdvice)
	}
	p.Needs[cloud.SecurityGroups]++
	group := create(p, "security group "+want.Name, "", func(ctx context.Context) (cloud.SecurityGroup, error) {
		return p.cloud.CreateSecurityGroup(ctx, want.Name)
	})
	// The subnet is on the longest chain, and Neutron has few workers.
	group.step.After = []*apply.Step{p.home.subnet.step}
	p.groups[want.Name] = group
	p.finishGroup(want, group)
}

func (p *planner) keepSecurityGroup(want spec.SecurityGroup, have cloud.SecurityGroup) {
	group := existing(have)
	p.groups[want.Name] = group
	switch {
	case !have.Stateless():
	case !p.hasPortIn(have) && len(p.now.NeighboursIn([]string{have.ID})) == 0:
		group.step = p.add(apply.Update, "security group "+want.Name, "stateful", with(p.cloud.MakeStateful, have))
	default:
		p.drift("security group "+want.Name, "it is stateless, so replies to the hosts' own connections are dropped", remedy{advice: statelessAdvice})
	}
}

func (p *planner) restoreSecurityGroup(want spec.SecurityGroup, have cloud.SecurityGroup) {
	if have.Name != want.Name {
		p.add(apply.Update, "security group "+have.Name, "rename to "+want.Name, func(ctx context.Context) error {
			return p.cloud.RenameSecurityGroup(ctx, have, want.Name)
		})
	}
	if want.UserRules == "" {
		p.planRules(want, have)
	}
}

func (p *planner) removeSecurityGroups() {
	unwanted := slice.Filter(p.now.SecurityGroups, func(group cloud.SecurityGroup) bool {
		return !slices.ContainsFunc(p.neededGroups(), func(want spec.SecurityGroup) bool {
			used := p.groups[want.Name] // nil with port security off; the group is idle then, but may hold the user's rules
			return used == nil && want.Name == group.Name || used != nil && used.value.ID == group.ID
		})
	})
	if !p.want.Absent {
		unwanted = slices.DeleteFunc(unwanted, p.keepsOthersRules)
	}
	neighbours := p.now.NeighboursIn(slice.Map(unwanted, func(g cloud.SecurityGroup) string { return g.ID }))
	for _, group := range unwanted {
		members := slice.Filter(neighbours, func(port cloud.Port) bool { return slices.Contains(port.SecurityGroups, group.ID) })
		switch stranger := slice.Find(members, func(port cloud.Port) bool { return !p.goesWithServer(port) }); {
		case stranger == nil:
			p.deleteSecurityGroup(group, members)
		case p.want.Absent:
			p.refusePort(*stranger, "is in the cluster's security group "+group.Name)
		default:
			p.warn("security group %s is no longer needed, but is kept because port %s uses it", group, stranger)
		}
	}
	p.keepClaims()
}

// keepsOthersRules tells whether a group that no host needs must stay, and says why.
func (p *planner) keepsOthersRules(group cloud.SecurityGroup) bool {
	if referrer := p.referrerOf(group, slices.Concat(p.now.OtherGroups, p.now.SecurityGroups)); referrer != nil {
		p.warn("security group %s is no longer needed, but is kept because a rule of security group %s names it", group, referrer)
		return true
	}
	if p.hasOthersRules(group) {
		p.drift("security group "+group.Name, "no host is in it now, but it has rules without Berth's marker", remedy{
			"It stays until the cluster is destroyed. If nothing needs those rules, delete it", "openstack security group delete " + group.ID,
		})
		return true
	}
	return false
}

// referrerOf returns another group with a rule that Neutron would delete along with this group.
func (p *planner) referrerOf(group cloud.SecurityGroup, among []cloud.SecurityGroup) *cloud.SecurityGroup {
	return slice.Find(among, func(other cloud.SecurityGroup) bool {
		return other.ID != group.ID && slices.ContainsFunc(other.Rules, func(r cloud.Rule) bool { return r.RemoteGroup == group.ID })
	})
}

func (p *planner) deleteSecurityGroup(group cloud.SecurityGroup, neighbours []cloud.Port) {
	isMember := func(port cloud.Port) bool { return slices.Contains(port.SecurityGroups, group.ID) }
	needs := slice.Map(neighbours, func(port cloud.Port) *apply.Step { return p.gone[port.DeviceID] })
	for _, port := range slice.Filter(p.now.Ports, isMember) {
		needs = append(needs, p.gone[port.ID])
	}
	for _, h := range p.hosts {
		if h.have.Port != nil && isMember(*h.have.Port) {
			needs = append(needs, h.portReady)
		}
	}
	detail := ""
	if referrer := p.referrerOf(group, p.now.OtherGroups); referrer != nil {
		detail = "Neutron also drops the rules that admit its members to security group " + referrer.String()
	}
	p.gone[group.ID] = p.add(apply.Delete, "security group "+group.Name, detail, with(p.cloud.DeleteSecurityGroup, group), needs...)
}
