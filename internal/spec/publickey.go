package spec

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// A PublicKey lets its owner into new servers.
type PublicKey struct{ Text, Fingerprint string }

// Keys are all that new servers get.
type Keys struct {
	All     []PublicKey
	Team    bool  // ssh_public_keys lists some, so they do not depend on who runs Berth
	Named   bool  // public_key_path is set
	Problem error // matters only if a server is to be created
}

// First is the key that goes into Nova's keypair, which holds only one.
func (k Keys) First() PublicKey {
	if len(k.All) == 0 {
		return PublicKey{}
	}
	return k.All[0]
}

// ParsePublicKey reads one line of an authorized_keys file.
func ParsePublicKey(line string) (PublicKey, error) {
	key, _, options, rest, err := ssh.ParseAuthorizedKey([]byte(line))
	switch {
	case err != nil:
		return PublicKey{}, errors.New("is not an OpenSSH public key")
	case len(options) > 0: // without them, the key would open more than it was meant to
		return PublicKey{}, errors.New("has options in front of the key, which Nova does not take")
	case strings.TrimSpace(string(rest)) != "":
		return PublicKey{}, errors.New("has more than one line")
	}
	digest := sha256.Sum256(key.Marshal())
	return PublicKey{Text: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))), Fingerprint: fmt.Sprintf("%x", digest[:6])}, nil
}

// publicKey never echoes its value, which may be a private key given by mistake.
var publicKey = reader[PublicKey]{Shape{Type: "str"}, func(value any) (PublicKey, error) {
	text, isText := value.(string)
	if !isText {
		return PublicKey{}, wrongType(value, "an OpenSSH public key")
	}
	key, err := ParsePublicKey(strings.TrimSpace(text))
	if err != nil {
		return key, fmt.Errorf("%w; give the one line of a file that ends in .pub", err)
	}
	return key, nil
}}

func readKeys(path string, team []PublicKey) Keys {
	own, err := readOwnKeys(path)
	all := unique(slices.Concat(own, team))
	if err == nil && len(all) == 0 {
		err = errors.New("public_key_path is not set, and ~/.ssh has no public key; set it or ssh_public_keys, or run ssh-keygen")
	}
	return Keys{All: all, Team: len(team) > 0, Named: path != "", Problem: err}
}

func readOwnKeys(path string) ([]PublicKey, error) {
	if path != "" {
		return readKeyFile(path)
	}
	for _, usual := range []string{"~/.ssh/id_ed25519.pub", "~/.ssh/id_ecdsa.pub", "~/.ssh/id_rsa.pub"} {
		if keys, err := readKeyFile(usual); !errors.Is(err, fs.ErrNotExist) {
			return keys, err
		}
	}
	return nil, nil
}

func readKeyFile(path string) (keys []PublicKey, err error) {
	text, err := ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("public_key_path: %w", err)
	}
	var problem error
	for i, line := range strings.Split(string(text), "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		key, err := ParsePublicKey(line)
		if err == nil {
			keys = append(keys, key)
		} else if problem == nil {
			problem = fmt.Errorf("public_key_path is %q, whose line %d %w; mend or remove that line", path, i+1, err)
		}
	}
	if len(keys) == 0 {
		return nil, fmt.Errorf("public_key_path is %q, which holds no OpenSSH public key; name the file that ends in .pub", path)
	}
	return keys, problem
}
