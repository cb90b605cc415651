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

// This file plans the rules of the cluster's security groups. Berth removes only those that it made.

// rulesFor spells out a group's rules, with these ranges for the cluster's subnet.
func rulesFor(want spec.SecurityGroup, subnets []string) (rules []spec.Rule) {
	for _, rule := range want.Rules {
		remotes := []string{rule.Remote}
		if rule.Remote == spec.FromSubnet {
			remotes = subnets
		}
		for _, remote := range remotes {
			rule.Remote = remote
			rules = append(rules, rule)
		}
	}
	return rules
}

// firewallOf returns the steps after which the host's groups have their rules.
func (p *planner) firewallOf(h *host) []*apply.Step {
	return slice.Map(h.SecurityGroups, func(name string) *apply.Step { return p.firewall[name] })
}

// madeFor returns the name of the group that Berth made the rule for, or "" if the rule is somebody else's.
func (p *planner) madeFor(rule cloud.Rule) string {
	for _, note := range p.now.Notes {
		if claim := note.Claim(); claim != nil && claim.Covers(rule) {
			return claim.Group
		}
	}
	return rule.MadeFor(p.want.Name)
}

func (p *planner) isOurRule(rule cloud.Rule) bool { return p.madeFor(rule) != "" }

// claimable lists the rules of a group of format v1, or of Terraform's, that the input explains.
func (p *planner) claimable(want spec.SecurityGroup, have cloud.SecurityGroup) []cloud.Rule {
	if slices.ContainsFunc(have.Rules, p.isOurRule) {
		return nil
	}
	explained := rulesFor(want, p.subnets()) // as format v1 spelled them, shared subnets included
	return slice.Filter(have.Rules, func(r cloud.Rule) bool {
		// Neither wrote descriptions, but the egress rules that a group is born with may have one.
		isSomebodys := r.Description != "" && !have.Meaning(r).Egress
		return !isSomebodys && slices.Contains(explained, have.Meaning(r))
	})
}

// terraformDefaults are what kubespray's Terraform puts into the groups of bastions and workers, even if there are none.
var terraformDefaults = []spec.Rule{
	{Protocol: "tcp", From: 22, To: 22, Remote: spec.Everyone},
	{Protocol: "tcp", From: 22, To: 22, Remote: "::/0", IPv6: true},
	{Protocol: "tcp", From: 30000, To: 32767, Remote: spec.Everyone},
	{Protocol: "tcp", From: 30000, To: 32767, Remote: "::/0", IPv6: true},
	{Protocol: "ipv6-icmp", Remote: "::/0", IPv6: true},
}

// hasOthersRules is for a group that no host needs.
func (p *planner) hasOthersRules(group cloud.SecurityGroup) bool {
	var claimable []cloud.Rule
	if want := slice.Find(p.want.SecurityGroups, func(g spec.SecurityGroup) bool { return g.Name == group.Name }); want != nil {
		claimable = p.claimable(spec.SecurityGroup{Rules: slices.Concat(want.Rules, terraformDefaults)}, group)
	}
	return !isUnfinished(group) && slices.ContainsFunc(group.Rules, func(r cloud.Rule) bool { return !p.isOurRule(r) && !slices.Contains(claimable, r) })
}

// planRules adds before it removes, so that traffic that stays allowed is never cut.
func (p *planner) planRules(want spec.SecurityGroup, have cloud.SecurityGroup) {
	claimed := p.claimable(want, have)
	claims := slice.Map(cloud.NewClaims(want.Name, claimed), cloud.Claim.Text)
	var claiming *apply.Step
	if p.hasRoomForNotes(len(claims)) {
		claiming = p.createNotes("note of the rules of "+want.Name, "those that the input describes are Berth's", claims).step
	}
	rules := rulesFor(want, p.privateSubnets())
	missing, surplus := have.Compare(rules)
	var stale []cloud.Rule
	for _, rule := range surplus {
		if p.isOurRule(rule) || slices.Contains(claimed, rule) {
			stale = append(stale, rule)
			p.staleRules[rule.ID] = true
		} else {
			p.reportOthersRule(have, rule)
		}
	}
	if len(missing)+len(stale) == 0 {
		return
	}
	p.Needs[cloud.SecurityGroupRules] += len(missing)
	changes := slice.Map(missing, func(r spec.Rule) string { return "allow " + r.String() })
	for _, rule := range stale {
		changes = append(changes, "stop "+have.Meaning(rule).String())
	}
	p.firewall[want.Name] = p.add(apply.Update, "rules of "+want.Name, strings.Join(changes, "; "), func(ctx context.Context) error {
		if err := p.cloud.AddRules(ctx, have, want.Name, rules); err != nil {
			return err
		}
		return p.cloud.DeleteRules(ctx, have, stale)
	}, claiming)
}

func (p *planner) reportOthersRule(group cloud.SecurityGroup, rule cloud.Rule) {
	p.drift("security group "+group.Name, "it allows "+group.Meaning(rule).String()+", which the input does not", remedy{
		"The rule lacks Berth's marker, so it stays. Add it to the input, or if nothing needs it, delete it",
		"openstack security group rule delete " + rule.ID,
	})
}

// finishGroup gives a new group its rules in place of the cloud's template.
func (p *planner) finishGroup(want spec.SecurityGroup, group *future[cloud.SecurityGroup]) {
	rules := rulesFor(want, p.privateSubnets())
	missing, _ := cloud.SecurityGroup{}.Compare(rules)
	p.Needs[cloud.SecurityGroupRules] += len(missing) - len(group.value.Rules)
	var changes []string
	for _, rule := range missing {
		routine := rule.Egress && strings.HasSuffix(rule.Remote, "/0") || rule.IPv6 && rule.Remote == spec.FromGroup
		if !routine {
			changes = append(changes, "allow "+rule.String())
		}
	}
	// Between two runs, a person may have added to an unfinished group.
	added := slice.Filter(group.value.Rules, func(r cloud.Rule) bool { return !p.isOurRule(r) && group.value.GotLater(r) })
	p.firewall[want.Name] = p.add(apply.Create, "rules of "+want.Name, strings.Join(changes, "; "), func(ctx context.Context) error {
		return p.cloud.FinishSecurityGroup(ctx, group.value, want.Name, rules, added)
	}, group.step)
}

// keepClaims keeps each claim for as long as one of its rules stays.
func (p *planner) keepClaims() {
	for _, note := range p.now.Notes {
		claim := note.Claim()
		if claim == nil {
			continue
		}
		for _, group := range p.now.SecurityGroups {
			stays := func(r cloud.Rule) bool { return claim.Covers(r) && !p.staleRules[r.ID] }
			if p.gone[group.ID] == nil && slices.ContainsFunc(group.Rules, stays) {
				p.keepNote(note.Text())
			}
		}
	}
}
