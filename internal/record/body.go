package record

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
)

// maxBodyBytes limits the copy of one body, before and after it is unpacked. It is twice what
// Anthropic accepts, and keeps a line within what the readers take by default.
const maxBodyBytes = 64 << 20

var errTooLarge = fmt.Errorf("it is larger than %d MiB", maxBodyBytes>>20)

// A body is a copy of what has passed so far. The transport may still be sending a request when
// its answer is complete, hence the lock.
type body struct {
	mu   sync.Mutex
	data []byte
	// passed counts the bytes, also after the copy has been given up.
	passed int
}

// tap returns a reader that copies what it reads into b.
func (b *body) tap(source io.ReadCloser) io.ReadCloser {
	return struct {
		io.Reader
		io.Closer
	}{io.TeeReader(source, b), source}
}

// Write never fails, as that would fail the user's request.
func (b *body) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.passed += len(p)
	if b.passed > maxBodyBytes {
		b.data = nil
	} else {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}

// content returns the copy without its content encoding. Of a stream that was cut, it returns the beginning.
func (b *body) content(header http.Header) ([]byte, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.passed > maxBodyBytes {
		return nil, errTooLarge
	}
	var unpacked io.Reader
	var err error
	switch packed, encoding := bytes.NewReader(b.data), strings.ToLower(header.Get("Content-Encoding")); {
	case encoding == "", encoding == "identity", len(b.data) == 0:
		return b.data, nil
	case encoding == "gzip":
		unpacked, err = gzip.NewReader(packed)
	case encoding == "deflate":
		unpacked, err = zlib.NewReader(packed)
	case encoding == "br":
		unpacked = brotli.NewReader(packed)
	case encoding == "zstd":
		// With one thread it starts no goroutine, and needs no closing.
		unpacked, err = zstd.NewReader(packed, zstd.WithDecoderConcurrency(1))
	default:
		err = fmt.Errorf("its encoding %q is unknown", encoding)
	}
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(unpacked, maxBodyBytes+1))
	switch {
	case len(data) > maxBodyBytes:
		return nil, errTooLarge
	case errors.Is(err, io.ErrUnexpectedEOF):
		return data, nil
	default:
		return data, err
	}
}
