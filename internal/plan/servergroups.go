package plan

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"berth/internal/apply"
	"berth/internal/cloud"
	"berth/internal/slice"
)

// A serverGroup is one that new servers join.
type serverGroup struct {
	*future[cloud.ServerGroup]
	hard  bool
	alone sync.Mutex
	full  bool // a server failed even alone, so there is no use in retrying others
}

func (p *planner) planServerGroups() map[string]*serverGroup {
	groups := map[string]*serverGroup{}
	for _, key := range slices.Sorted(maps.Keys(p.want.ServerGroups)) {
		groups[key] = p.planServerGroup(key, p.want.ServerGroups[key])
	}
	for _, group := range p.now.ServerGroups {
		if used := groups[group.Key]; group.Key != "" && (used == nil || used.value.ID != group.ID) {
			p.add(apply.Delete, "server group "+group.Key, "", with(p.cloud.DeleteServerGroup, group),
				slice.Map(group.Members, func(serverID string) *apply.Step { return p.gone[serverID] })...)
		}
	}
	return groups
}

func (p *planner) planServerGroup(key, policy string) *serverGroup {
	hosts := slice.Filter(p.hosts, func(h *host) bool { return h.ServerGroup == key })
	standing := slice.Filter(hosts, func(h *host) bool { return h.have.Server != nil })
	hasSibling := func(g cloud.ServerGroup) bool {
		return slices.ContainsFunc(standing, func(h *host) bool { return slices.Contains(g.Members, h.have.Server.ID) })
	}
	have := cmp.Or(
		// An adopted cluster borrows the group that its servers are in.
		slice.Find(p.now.ServerGroups, func(g cloud.ServerGroup) bool { return (g.Key == key || g.Key == "") && hasSibling(g) }),
		slice.Find(p.now.ServerGroups, func(g cloud.ServerGroup) bool { return g.Key == key && slices.Contains(g.Policies, policy) }))
	if len(standing) < len(hosts) {
		p.Needs[cloud.ServerGroupMembers] = max(p.Needs[cloud.ServerGroupMembers], len(hosts))
	}
	if have == nil {
		p.Needs[cloud.ServerGroups]++
		return &serverGroup{hard: isHard(policy), future: create(p, "server group "+key, policy, func(ctx context.Context) (cloud.ServerGroup, error) {
			return p.cloud.CreateServerGroup(ctx, key, policy)
		})}
	}
	if !slices.Contains(have.Policies, policy) {
		p.drift("server group "+key, "the policy is "+some(have.Policies)+", not "+policy, remedy{
			advice: "A group's policy is fixed, and its servers would lose it with the group. Change it back, or give new hosts one of additional_server_groups",
		})
	}
	return &serverGroup{hard: slices.ContainsFunc(have.Policies, isHard), future: existing(*have)}
}

func isHard(policy string) bool { return !strings.HasPrefix(policy, "soft-") }
