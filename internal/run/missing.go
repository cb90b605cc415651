package run

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// describeMissing is for a run that expected the cluster and has found no server of it. It tells a mistyped name or a
// wrong login from a cluster that is gone. It returns "" if the cluster exists after all.
func (r *run) describeMissing(ctx context.Context) string {
	missing := fmt.Sprintf("there is no cluster %s in %s", r.want.Name, r.Scope)
	names, err := r.client.Clusters(ctx)
	switch {
	case err != nil:
		return fmt.Sprintf("%s; the clusters there could not be listed: %v", missing, err)
	case slices.Contains(names, r.want.Name):
		return ""
	case len(names) == 0:
		return missing + ", nor any other"
	}
	return missing + "; the clusters there are: " + strings.Join(names, ", ")
}
