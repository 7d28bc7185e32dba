package provider

import (
	"cmp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cachescope/cachescope/internal/recent"
	"github.com/cachescope/cachescope/llm"
)

// usualNoise is the least loss that counters alone can show. They cannot tell a lost prefix from
// content that the client dropped, such as a reminder or thinking, which is seldom larger.
const usualNoise = 2000

// The kinds of cache. Minimums, lifetimes and look-backs are the providers' documented ones.
var (
	// Claude's reads equal the previous read plus write to the token, so the slack only covers the
	// few tokens that frame a message.
	claudeCache = Cache{
		Breakpoints: true, LookBack: 20, Positions: ToolRuns, Minimum: 512, Slack: 64, Noise: usualNoise,
		Lifetime: ShortLifetime, LongLifetime: LongLifetime, Firm: true, Longest: LongLifetime, ImagesInKey: true,
	}
	// From GPT-5.6 on. Its 30 minutes are a minimum, and subscriptions report no writes at all.
	// It looks at the request's own point and at 20 earlier ones.
	gptCache = Cache{
		Breakpoints: true, MarksItself: true, LookBack: 21, Positions: MessageEnds, KeyedByThread: true,
		Minimum: 1024, Slack: 64, Noise: usualNoise, Lags: true,
		Lifetime: time.Hour, WriteLifetime: 30 * time.Minute, LongLifetime: 12 * time.Hour, Longest: 12 * time.Hour,
		NeutralSetting: "tool_choice",
	}
	// Reads come in steps of up to 128 tokens, and may trail by a step. Chat templates put the system
	// prompt first. OpenAI keeps an entry in memory for at most an hour, and on disk for at most a day.
	automaticCache = Cache{
		SystemFirst: true, Slack: 255, Noise: usualNoise, Lags: true,
		Lifetime: time.Hour, Longest: 24 * time.Hour, NeutralSetting: "tool_choice",
	}
	// Gemini's healthy reads trail by up to 850 tokens in short prompts, and by thousands in agents' long ones.
	geminiCache = Cache{
		SystemFirst: true, Minimum: 4096, Slack: 1100, Noise: 10_000, Lags: true, MarkersPinCache: true,
		Lifetime: time.Hour, Longest: 24 * time.Hour, NeutralSetting: "tool_choice",
	}
)

// byModel is searched for the first row with a prefix of the model's canonical name.
// A model that has no row is taken to cache automatically.
var byModel = []struct {
	prefixes string // separated by spaces
	base     *Cache
	adjust   func(*Cache)
}{
	{"claude-haiku-4-5", &claudeCache, func(c *Cache) { c.Minimum, c.DropsThinking = 4096, true }},
	{"claude-opus-4-5 claude-opus-4-6", &claudeCache, func(c *Cache) { c.Minimum = 4096 }},
	{"claude-opus-4-7 claude-mythos-preview", &claudeCache, func(c *Cache) { c.Minimum = 2048 }},
	{"claude-3-5-haiku claude-3-haiku", &claudeCache, func(c *Cache) { c.Minimum = 2048 }},
	{"claude-sonnet-5-5", &claudeCache, nil},
	{"claude-opus-4-8 claude-sonnet-4-6 claude-sonnet-5", &claudeCache, func(c *Cache) { c.Minimum = 1024 }},
	{"claude-opus-4 claude-sonnet-4 claude-3", &claudeCache, func(c *Cache) {
		c.Minimum, c.DropsThinking = 1024, true
	}},
	{"claude", &claudeCache, nil},
	{"nova", &claudeCache, func(c *Cache) { c.Minimum, c.Longest = 1000, ShortLifetime }},

	{"gpt-5.6 gpt-6- gpt-6.1", &gptCache, nil},
	{"gpt-6.", &gptCache, func(c *Cache) { c.SkipsInstructions = true }},
	{"gpt-oss", &automaticCache, nil},
	// GPT-5.5 stores a prefix every 2,048 tokens, and rounds the read down to a multiple of 128.
	{"gpt-5.5", &automaticCache, func(c *Cache) { c.Minimum, c.KeyedByThread, c.StepSlack = 1024, true, 2047+127 }},
	{"gpt- chatgpt codex o1 o3 o4", &automaticCache, func(c *Cache) { c.Minimum, c.KeyedByThread = 1024, true }},

	// Gemini 4 bills the last 2,050 tokens again unless as many were added.
	{"gemini-4", &geminiCache, func(c *Cache) { c.Slack = 2050 + automaticCache.Slack }},
	{"gemini-3.", &geminiCache, nil},
	{"gemini", &geminiCache, func(c *Cache) { c.Minimum = 2048 }},

	// DeepSeek's reads come in steps of up to 128 tokens, and never trail by a whole one.
	{"deepseek", &automaticCache, func(c *Cache) { c.Slack = 127 }},
	// Kimi K3 charges for writes, which live for five minutes or, if the request asks, for an hour.
	{"kimi-k3", &automaticCache, func(c *Cache) { c.WriteLifetime, c.LongLifetime = ShortLifetime, LongLifetime }},
}

// byRoute adjusts a model's rules for the route, which is spelled as [llm.Call.Provider] is.
var byRoute = map[string]func(c *Cache, model string){
	"anthropic": func(c *Cache, model string) {
		// A client that speaks Anthropic's protocol to another maker's model has not reached Anthropic.
		own := Maker(model) == "anthropic"
		c.StripsAttribution, c.KeepsSystemMessages = own, own
	},
	"openai": func(c *Cache, model string) { c.KeepsSystemMessages = Maker(model) == "openai" },
	"azure":  func(c *Cache, model string) { c.KeepsSystemMessages = Maker(model) == "openai" },
	"bedrock": func(c *Cache, model string) {
		// An inference profile hides its model. Bedrock caches Claude and Nova only at a marker, and most
		// of those models from 1,024 tokens.
		isProfile := strings.Contains(model, "application-inference-profile") // Its random id can look like a name.
		if isProfile || (!c.Breakpoints && Maker(model) == "" && !Parse(model).Bedrock) {
			*c = claudeCache
			c.Minimum = 1024
		}
		countBlocks(c, model)
	},
	"vertex": countBlocks,
	// OpenRouter passes the request's own markers on, unlike Copilot, which sets some.
	"openrouter": func(c *Cache, _ string) { c.AddsNoMarkers = true },
}

// countBlocks is for the clouds: only Anthropic's own API is documented to count a run of tool calls as one.
func countBlocks(c *Cache, _ string) {
	if c.Positions == ToolRuns {
		c.Positions = Blocks
	}
}

// ownHosts has the domains of the routes whose rules hold only at the provider itself. A call to any
// other host is billed like theirs, and has passed through a gateway.
var ownHosts = map[string][]string{"anthropic": {"anthropic.com"}, "openai": {"openai.com", "chatgpt.com"}}

// routeOf returns a call's key in byRoute.
func routeOf(call *llm.Call) string {
	host := call.Route.Upstream
	if !strings.Contains(host, ".") {
		return call.Provider
	}
	domains := ownHosts[call.Provider]
	if domains == nil {
		return call.Provider
	}
	for _, domain := range domains {
		if rest, ok := strings.CutSuffix(host, domain); ok && (rest == "" || strings.HasSuffix(rest, ".")) {
			return call.Provider
		}
	}
	return "gateway"
}

type cacheKey struct{ route, model string }

type keyedCache struct {
	key   cacheKey
	cache *Cache
}

var (
	caches recent.Shared[cacheKey, *keyedCache]
	// latestCache spares a look-up, like latestSpelling.
	latestCache atomic.Pointer[keyedCache]
)

// CacheOf returns the rules of the cache that a call reached. A call whose provider is unknown is taken
// to have reached the model's maker. It is safe for concurrent use.
func CacheOf(call *llm.Call) *Cache {
	key := cacheKey{routeOf(call), call.Model}
	if latest := latestCache.Load(); latest != nil && latest.key == key {
		return latest.cache
	}
	known, ok := caches.Get(key)
	if !ok {
		known = &keyedCache{key, newCache(key)}
		caches.Put(key, known)
	}
	latestCache.Store(known)
	return known.cache
}

func newCache(key cacheKey) *Cache {
	cache := modelCache(Canonical(key.model))
	if adjust := byRoute[cmp.Or(key.route, Maker(key.model))]; adjust != nil {
		adjust(cache, key.model)
	}
	if engine := engineOf(key.route, key.model); engine != nil {
		*cache = engineCache // A server may answer to any model's name.
		cache.Engine = engine
	}
	return cache
}

// modelCache returns a new copy of the rules for a canonical name.
func modelCache(model string) *Cache {
	for _, row := range byModel {
		for prefix := range strings.SplitSeq(row.prefixes, " ") {
			if !strings.HasPrefix(model, prefix) {
				continue
			}
			cache := new(*row.base)
			if row.adjust != nil {
				row.adjust(cache)
			}
			return cache
		}
	}
	return new(automaticCache)
}
