package api

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/cachescope/cachescope/ingest/internal/format"
	"github.com/cachescope/cachescope/internal/text/rawjson"
)

// A foldedKey has room for the longest name of a count.
type foldedKey [48]byte

// fold spells a key in lower case and without separators, so that snake, camel and Pascal case
// are one name. It cuts a key that is too long to be a count's.
func (buffer *foldedKey) fold(key []byte) []byte {
	n := 0
	for _, c := range key {
		switch {
		case n == len(buffer):
			return buffer[:]
		case c == '_' || c == '-' || c == '.' || c == ' ':
			continue
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		}
		buffer[n] = c
		n++
	}
	return buffer[:n]
}

func containsFolded(key []byte, words ...string) bool {
	var buffer foldedKey
	name := buffer.fold(key)
	return slices.ContainsFunc(words, func(word string) bool { return bytes.Contains(name, []byte(word)) })
}

func (f *usageFields) gather(usage rawjson.Value) {
	if kind := usage.Kind(); kind != rawjson.Object && kind != rawjson.Null {
		f.err = fmt.Errorf("usage: got %s, want an object", kind)
	}
	for key, value := range usage.Members {
		f.gatherMember(key, value)
	}
}

func (f *usageFields) gatherMember(key []byte, value rawjson.Value) {
	var buffer foldedKey
	name := buffer.fold(key)
	if !f.gatherCount(name, key, value) && !f.gatherGroup(name, key, value) && !f.gatherPricing(name, value) {
		f.gatherCache(name, key, value)
	}
}

// gatherCount reads the counts other than the cache's, and reports whether the key is one.
func (f *usageFields) gatherCount(name, key []byte, value rawjson.Value) bool {
	switch string(name) {
	case "inputtokens", "inputtokencount":
		if value.Kind() == rawjson.Object { // the AI SDK's middleware
			f.inclusive = true
			f.gatherDetails(value)
			value = value.Get("total")
		}
		f.set(&f.input, key, value)
	case "prompttokens", "totalinputtokens":
		f.inclusive = true
		f.set(&f.input, key, value)
	case "prompttokencount":
		f.inclusive, f.omitsZero = true, true
		f.set(&f.input, key, value)
	case "outputtokens", "completiontokens", "outputtokencount", "candidatestokencount", "responsetokencount",
		"totaloutputtokens":
		if value.Kind() == rawjson.Object {
			value = value.Get("total")
		}
		f.set(&f.output, key, value)
	case "input":
		f.setNumber(&f.input, key, value)
	case "output":
		f.setNumber(&f.output, key, value)
	case "thoughtstokencount", "totalthoughttokens":
		f.set(&f.thoughts, key, value)
	case "tooluseprompttokencount", "totaltoolusetokens":
		f.set(&f.toolPrompt, key, value)
	case "totaltokens", "totaltokencount", "total":
		f.total.n, _ = value.Int()
	case "requests", "successfulrequests", "apicalls", "calls":
		f.requests, _ = value.Int()
	case "websearchrequests":
		f.set(&f.webSearches, key, value)
	case "inputaudiotokens":
		f.set(&f.audio.prompt, key, value)
	case "outputaudiotokens":
		f.set(&f.audio.output, key, value)
	default:
		return false
	}
	return true
}

// gatherGroup reads the objects and lists within a usage object, and reports whether the key is one.
func (f *usageFields) gatherGroup(name, key []byte, value rawjson.Value) bool {
	switch string(name) {
	case "inputtokensdetails", "prompttokensdetails", "inputtokendetails", "inputtokensbymodality":
		f.inclusive = true
		f.nullDetails = string(value) == "null"
		f.chatWrite = string(name) == "prompttokensdetails" && value.Get("cache_write_tokens").Present()
		f.gatherDetails(value)
		f.gatherListedDetails(value)
		f.gatherMedia(value, &f.audio.prompt, &f.image.prompt)
	case "completiontokensdetails", "outputtokensdetails", "outputtokendetails", "candidatestokensdetails",
		"responsetokensdetails", "outputtokensbymodality":
		f.gatherDetails(value)
		f.gatherMedia(value, &f.audio.output, &f.image.output)
	case "cachetokensdetails", "cachedtokensbymodality":
		f.gatherMedia(value, &f.audio.read, &f.image.read)
	case "cachecreation", "servertooluse":
		if value.Kind() == rawjson.Number {
			return false
		}
		f.gatherDetails(value)
	case "cache":
		f.setLoose(&f.read, []byte("cache.read"), value.Get("read"))
		f.setLoose(&f.write, []byte("cache.write"), value.Get("write"))
		return value.Get("read").Present() || value.Get("write").Present()
	case "additionalcounts", "details": // .NET's Microsoft.Extensions.AI, and Pydantic AI before 1.0
		if !f.read.given && !f.write.given && !f.amongOthers {
			f.gatherCacheOf(key, value)
		}
	case "serversidetoolusagedetails": // xAI
		var web, posts count
		f.set(&web, key, value.Get("web_search_calls"))
		f.set(&posts, key, value.Get("x_search_calls"))
		f.webSearches = count{web.n + posts.n, web.given || posts.given}
	case "nativeusage": // Spring AI
		f.gather(value)
	case "cachedetails":
		f.gatherConverseLifetimes(value)
	case "groundingtoolcount":
		for tool := range value.Elements {
			if tool.Get("type").Is("google_search") {
				f.set(&f.groundings, []byte("grounding_tool_count.count"), tool.Get("count"))
			}
		}
	case "iterations":
		f.iterations = value
	case "raw": // The AI SDK keeps the provider's object, which alone has the lifetimes and the tier.
		var raw usageFields
		raw.gather(value)
		if raw.err == nil && raw.input.given {
			f.shortWrite, f.longWrite, f.webSearches = raw.shortWrite, raw.longWrite, raw.webSearches
			f.audio, f.image, f.service = raw.audio, raw.image, raw.service
		}
	default:
		return false
	}
	return true
}

// gatherCacheOf reads the cache counts among the members of an object.
func (f *usageFields) gatherCacheOf(name []byte, object rawjson.Value) {
	var buffer foldedKey
	for key, value := range object.Members {
		if containsFolded(key, "cach") {
			f.gatherCache(buffer.fold(key), key, value)
		}
	}
	// The provider's names no longer tell what the input count means, since an SDK has made its own.
	if f.looseKey == nil && f.read.n+f.written() > 0 {
		f.looseKey = name
	}
}

// gatherCache reads a cache count that stands beside the input count, or a count under another name.
func (f *usageFields) gatherCache(name, key []byte, value rawjson.Value) {
	switch string(name) {
	case "cachereadinputtokens", "cachereadinputtokencount", "cachedcontenttokencount", "totalcachedtokens":
		f.set(&f.read, key, value)
	case "cachecreationinputtokens", "cachewriteinputtokens", "cachewriteinputtokencount":
		f.writeOutside = true
		f.set(&f.write, key, value)
	case "promptcachehittokens", "cachedprompttokens", "cachedprompttexttokens", "numcachedtokens":
		f.inclusive = true
		f.set(&f.read, key, value)
	case "cacheaudioreadtokens": // Pydantic AI, whose input count holds the cache for every provider
		f.inclusive = true
		f.set(&f.audio.read, key, value)
	default:
		f.gatherSpelling(string(name), key, value)
	}
}

func (f *usageFields) gatherDetails(details rawjson.Value) {
	for key, value := range details.Members {
		f.gatherDetail(key, value)
	}
}

// gatherListedDetails adds up the reads in a list with an entry a request, as the OpenAI Agents SDK keeps it.
func (f *usageFields) gatherListedDetails(list rawjson.Value) {
	for details := range list.Elements {
		var read count
		f.set(&read, []byte("cached_tokens"), details.Get("cached_tokens"))
		f.read = count{f.read.n + read.n, f.read.given || read.given}
	}
}

func (f *usageFields) gatherDetail(key []byte, value rawjson.Value) {
	var buffer foldedKey
	switch name := buffer.fold(key); string(name) {
	case "cachedtokens", "cachedtokencount", "cacheread", "cachereadtokens", "prioritycacheread", "flexcacheread":
		// A gateway can leave 0 here beside the provider's real count.
		if f.read.n == 0 || string(value) != "0" {
			f.set(&f.read, key, value)
		}
	case "cachewritetokens", "cachewrite", "cachecreation", "cachecreationtokens", "cachecreationinputtokens",
		"prioritycachecreation", "flexcachecreation":
		if value.Kind() == rawjson.Object { // Alibaba's split by lifetime
			f.gatherDetails(value)
		} else {
			f.set(&f.write, key, value)
		}
	case "nocachetokens", "nocache":
		f.set(&f.uncached, key, value)
	case "ephemeral5minputtokens", "ttl30mtokens":
		f.set(&f.shortWrite, key, value)
	case "ephemeral1hinputtokens", "ttl12htokens":
		f.set(&f.longWrite, key, value)
	case "reasoningtokens":
		f.set(&f.reasoning, key, value)
	case "websearchrequests":
		f.set(&f.webSearches, key, value)
	case "webfetchrequests":
		f.set(&f.webFetches, key, value)
	case "cachewritetokensdetails", "cachecreationtokendetails":
		f.gatherDetails(value)
	case "cachedtokensdetails":
		f.gatherMedia(value, &f.audio.read, &f.image.read)
	case "priority", "flex": // LangChain names OpenAI's tier by a count.
		f.service.Tier = string(key)
	default:
		f.noteUnknown(key, value)
	}
}

// gatherMedia reads counts by modality, which OpenAI gives as members and Google as a list.
func (f *usageFields) gatherMedia(details rawjson.Value, audio, image *count) {
	set := func(modality []byte, tokens rawjson.Value) {
		var buffer foldedKey
		// Python prints an enum with its class, as MediaModality.AUDIO.
		switch string(buffer.fold(modality[bytes.LastIndexByte(modality, '.')+1:])) {
		case "audio", "audiotokens", "4": // Google's older Python clients write the enum's number.
			f.set(audio, modality, tokens)
		case "image", "imagetokens", "2":
			f.set(image, modality, tokens)
		}
	}
	for key, value := range details.Members {
		set(key, value)
	}
	for detail := range details.Elements {
		set([]byte(detail.Get("modality").Text()), first(detail, "tokenCount", "token_count", "tokens"))
	}
}

func (f *usageFields) gatherConverseLifetimes(details rawjson.Value) {
	for detail := range details.Elements {
		tokens := &f.shortWrite
		if detail.Get("ttl").Is("1h") {
			tokens = &f.longWrite
		}
		f.set(tokens, []byte("cacheDetails.inputTokens"), detail.Get("inputTokens"))
	}
}

// setNumber sets a count whose name loggers also give to other things, such as text or a flag.
func (f *usageFields) setNumber(field *count, key []byte, value rawjson.Value) {
	if _, err := value.Int(); err == nil || value.Kind() == rawjson.Number {
		f.set(field, key, value)
	}
}

func (f *usageFields) set(field *count, key []byte, value rawjson.Value) {
	if !value.Present() {
		return
	}
	n, err := value.Int()
	switch {
	case err != nil:
		f.err = fmt.Errorf("usage.%s: %w", key, err)
	case n < 0:
		f.err = fmt.Errorf("usage.%s: the count is negative", key)
	case n > format.MaxTokens:
		f.err = fmt.Errorf("usage.%s: %w", key, format.ErrAbsurdCount)
	default:
		*field = count{n, true}
	}
}

// first returns the first of the named members that an object has.
func first(object rawjson.Value, names ...string) rawjson.Value {
	for _, name := range names {
		if value := object.Get(name); value.Present() {
			return value
		}
	}
	return nil
}
