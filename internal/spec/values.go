package spec

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A reader turns one value, in any form that Ansible or a person writes it, into a T.
type reader[T any] struct {
	Shape
	read func(value any) (T, error)
}

// Shape is what documentation says of a value.
type Shape struct {
	Type     string   // str, int, bool, list or dict, as Ansible names them
	Elements string   // the type of a list's items
	Choices  []string // the only values allowed, if there are few
	Keys     []Option // the keys of each item, for lists and dicts of objects
}

var (
	template = regexp.MustCompile(`\{\{|\{%`)
	whole    = regexp.MustCompile(`^-?(0|[1-9]\d*)$`)
	uuid     = regexp.MustCompile(`^(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
)

// IsUUID tells an ID from a name.
func IsUUID(text string) bool { return uuid.MatchString(text) }

func unset(value any) bool {
	text, isText := value.(string)
	return value == nil || isText && (strings.TrimSpace(text) == "" || strings.HasPrefix(text, "__omit_place_holder__"))
}

func wrongType(value any, wanted string) error {
	switch value := value.(type) {
	case jinja:
		return errors.New("is a template, " + onlyAnsible)
	case unreadable:
		return errors.New(value.problem)
	case []any:
		return fmt.Errorf("must be %s, not a list", wanted)
	case map[string]any:
		return fmt.Errorf("must be %s, not a mapping", wanted)
	}
	return fmt.Errorf("must be %s, not %.80q", wanted, fmt.Sprint(value))
}

// scalar makes a reader from a parser of trimmed text.
func scalar[T any](kind, wanted string, parse func(text string) (T, bool)) reader[T] {
	return reader[T]{Shape{Type: kind}, func(value any) (result T, err error) {
		switch value.(type) {
		case string, json.Number, bool:
			if result, ok := parse(strings.TrimSpace(fmt.Sprint(value))); ok {
				return result, nil
			}
		}
		return result, wrongType(value, wanted)
	}}
}

func matching(pattern *regexp.Regexp, wanted string) reader[string] {
	return reader[string]{Shape{Type: "str"}, func(value any) (string, error) {
		if number, ok := value.(json.Number); ok && !whole.MatchString(string(number)) {
			return "", fmt.Errorf("arrived as the number %s, which may have lost digits; put it in quotes", number)
		}
		if _, ok := value.(bool); ok {
			return "", fmt.Errorf("arrived as the boolean %v; put it in quotes if it is a name", value)
		}
		return scalar("str", wanted, func(text string) (string, bool) { return text, pattern.MatchString(text) }).read(value)
	}}
}

func oneOf(choices ...string) reader[string] {
	r := scalar("str", "one of "+strings.Join(choices, ", "), func(text string) (string, bool) {
		return strings.ToLower(text), slices.Contains(choices, strings.ToLower(text))
	})
	r.Choices = choices
	return r
}

func number(least, most int) reader[int] {
	return scalar("int", fmt.Sprintf("a whole number from %d to %d", least, most), func(text string) (int, bool) {
		n, err := strconv.Atoi(strings.TrimSuffix(text, ".0"))
		return n, err == nil && least <= n && n <= most
	})
}

// Patterns of text that goes into inventories and SSH commands. Nothing that matches can be a template or shell syntax.
var (
	HostName  = regexp.MustCompile(`^[a-z0-9]([a-z0-9.-]{0,61}[a-z0-9])?$`)
	GroupName = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	UserName  = regexp.MustCompile(`^\w[\w.@-]{0,63}$`)
)

var (
	name     = matching(regexp.MustCompile(`^[^\pC]{1,255}$`), "one line of at most 255 characters")
	path     = matching(regexp.MustCompile(`^[^\pC]+$`), "a path")
	group    = matching(GroupName, "an Ansible group name")
	count    = number(0, MaxHosts)
	tcpPort  = number(1, 65535)
	size     = number(0, 1<<20)
	policy   = oneOf("affinity", "anti-affinity", "soft-affinity", "soft-anti-affinity")
	anything = reader[any]{Shape{Type: "raw"}, func(value any) (any, error) { return value, nil }}

	boolean = scalar("bool", "true or false", func(text string) (bool, bool) {
		text = strings.ToLower(text)
		yes := slices.Contains([]string{"true", "yes", "on", "1"}, text)
		return yes, yes || slices.Contains([]string{"false", "no", "off", "0"}, text)
	})
	anyAddress = scalar("str", "an IP address", func(text string) (string, bool) {
		address, err := netip.ParseAddr(text)
		return address.String(), err == nil && address.Zone() == ""
	})
	address = scalar("str", "an IPv4 address", func(text string) (string, bool) {
		address, err := netip.ParseAddr(strings.TrimSuffix(text, "/32"))
		return address.String(), err == nil && address.Is4()
	})
	range4   = cidr("an IPv4 range such as 203.0.113.0/24", netip.Addr.Is4)
	range6   = cidr("an IPv6 range such as 2001:db8::/32", netip.Addr.Is6)
	anyRange = cidr("a range such as 10.233.64.0/18", netip.Addr.IsValid)

	// verbatim never echoes its value, which may hold secrets.
	verbatim = reader[string]{Shape{Type: "str"}, func(value any) (string, error) {
		text, ok := value.(string)
		if !ok {
			return "", wrongType(value, "text")
		}
		if len(text) > maxUserData {
			return "", fmt.Errorf("has %d bytes, and Nova takes %d at most", len(text), maxUserData)
		}
		return strings.ReplaceAll(text, "\r\n", "\n"), nil
	}}
)

const maxUserData = 65535 / 4 * 3 // Nova's limit applies after base64

// ParseRange reads a CIDR range or a bare address, in the form that Neutron compares.
func ParseRange(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		return address.Prefix(address.BitLen())
	}
	prefix, err := netip.ParsePrefix(text)
	return prefix.Masked(), err
}

func cidr(wanted string, family func(netip.Addr) bool) reader[string] {
	r := scalar("str", wanted, func(text string) (string, bool) {
		prefix, err := ParseRange(text)
		return prefix.String(), err == nil && family(prefix.Addr())
	})
	return reader[string]{r.Shape, func(value any) (string, error) {
		masked, err := r.read(value)
		if err != nil {
			return masked, err
		}
		typed, err := netip.ParsePrefix(strings.TrimSpace(fmt.Sprint(value)))
		if err == nil && isSlip(typed) {
			const slip = "must be %s, not %s, which is one address with a prefix that covers all of %s; write %s/%d for that address alone, or %[3]s if you mean it"
			return "", fmt.Errorf(slip, wanted, typed, masked, typed.Addr(), typed.Addr().BitLen())
		}
		return masked, nil
	}}
}

var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("fc00::/7"),
}

// isSlip tells 198.51.100.7/2, which has lost a digit, from 203.0.113.9/24, which is an address with its network.
func isSlip(typed netip.Prefix) bool {
	widestSite := 16
	if typed.Addr().Is6() {
		widestSite = 48
	}
	isPrivate := slices.ContainsFunc(privateRanges, func(private netip.Prefix) bool {
		return private.Contains(typed.Addr()) && typed.Bits() >= private.Bits()
	})
	hasHostBits := typed != typed.Masked()
	return hasHostBits && typed.Bits() < widestSite && !isPrivate
}

// optional keeps "not given" apart from the zero value.
func optional[T any](r reader[T]) reader[*T] {
	return reader[*T]{r.Shape, func(value any) (*T, error) {
		result, err := r.read(value)
		return &result, err
	}}
}

// unfold parses a list or mapping that Ansible has turned into JSON or Python text. YAML reads both.
func unfold(value any) any {
	text, _ := value.(string)
	if text = strings.TrimSpace(text); strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		if parsed, err := parseYAMLValue([]byte(text), berths); err == nil {
			return parsed
		}
	}
	return value
}

func list[T any](item reader[T]) reader[[]T] {
	return reader[[]T]{Shape{Type: "list", Elements: item.Type, Keys: item.Keys}, func(value any) ([]T, error) {
		var values []any
		switch value := unfold(value).(type) {
		case []any:
			values = value
		case string:
			for word := range strings.SplitSeq(value, ",") {
				values = append(values, word)
			}
		default:
			values = []any{value}
		}
		results, problems := []T{}, []error{}
		for i, value := range values {
			if unset(value) {
				continue
			}
			result, err := item.read(value)
			results, problems = append(results, result), append(problems, within(fmt.Sprintf("[%d]", i), err))
		}
		return results, errors.Join(problems...)
	}}
}

func mapOf[T any](item reader[T]) reader[map[string]T] {
	return reader[map[string]T]{Shape{Type: "dict", Keys: item.Keys}, func(value any) (map[string]T, error) {
		values, ok := unfold(value).(map[string]any)
		if empty, isList := unfold(value).([]any); !ok && (!isList || len(empty) > 0) {
			return nil, wrongType(value, "a mapping")
		}
		results, problems := map[string]T{}, []error{}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			result, err := item.read(values[key])
			results[key], problems = result, append(problems, within("."+printable(key), err))
		}
		return results, errors.Join(problems...)
	}}
}

// object reads a mapping into the options that declare binds to a new T.
func object[T any](declare func(*T) []Option) reader[T] {
	return reader[T]{Shape{Type: "dict", Keys: declare(new(T))}, func(value any) (result T, err error) {
		values, ok := unfold(value).(map[string]any)
		if !ok && !unset(value) {
			return result, wrongType(value, "a mapping")
		}
		err = within(".", assign(declare(&result), values))
		return result, err
	}}
}

func printable(text string) string {
	if len(text) > 80 || strings.ContainsFunc(text, unicode.IsControl) {
		return fmt.Sprintf("%.80q", text)
	}
	return text
}
