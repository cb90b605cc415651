package cloud

import (
	"context"
	"strings"

	"berth/internal/slice"
	"berth/internal/spec"
)

// A Keypair is one of the cluster's, known by its key's fingerprint.
type Keypair struct{ Name, Fingerprint string }

func (c *Client) listKeypairs(ctx context.Context) (ours []Keypair, err error) {
	all, err := list[struct{ Keypair struct{ Name string } }](ctx, c.nova.at("os-keypairs"), "keypairs")
	for _, item := range all {
		if fingerprint, ok := strings.CutPrefix(item.Keypair.Name, c.keypairPrefix()); ok {
			ours = append(ours, Keypair{item.Keypair.Name, fingerprint})
		}
	}
	return ours, err
}

// CreateKeypair uploads the key.
func (c *Client) CreateKeypair(ctx context.Context, key spec.PublicKey) (Keypair, error) {
	keypair := Keypair{c.keypairPrefix() + key.Fingerprint, key.Fingerprint}
	body := fields{"keypair": fields{"name": keypair.Name, "public_key": key.Text}}
	_, err := create(ctx, c.nova.at("os-keypairs"), "keypair", body, func(ctx context.Context) (*Keypair, error) {
		ours, err := c.listKeypairs(ctx)
		return slice.Find(ours, func(k Keypair) bool { return k == keypair }), err
	})
	return keypair, err
}

// DeleteKeypair does not affect servers that were built with it.
func (c *Client) DeleteKeypair(ctx context.Context, keypair Keypair) error {
	return c.nova.at("os-keypairs", c.keypairPrefix()+keypair.Fingerprint).delete(ctx)
}
