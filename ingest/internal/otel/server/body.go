package server

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/sync/semaphore"
)

const (
	// requestOverhead is charged for each request, so that the budget bounds their number too.
	requestOverhead = 64 << 10
	// zstdWindow is the largest that the format's specification asks decoders to support.
	zstdWindow = 8 << 20
)

// A lease is one request's share of the budget of bytes.
type lease struct {
	budget *semaphore.Weighted
	held   int64
}

func (l *lease) take(n int64) bool {
	if !l.budget.TryAcquire(n) {
		return false
	}
	l.held += n
	return true
}

func (l *lease) release() {
	l.budget.Release(l.held)
	l.held = 0
}

// A bodyReader reads a request within its limit and the server's budget.
type bodyReader struct {
	limit int64
	lease *lease
}

// read returns the content of a body. It is unpacked only once it has all arrived, so that a slow
// client holds no more than it has sent, and a fault of the network is not taken for bad data.
func (b *bodyReader) read(from io.Reader, compression string) ([]byte, *failure) {
	compression = strings.ToLower(compression)
	if compression != "" && compression != "identity" && compression != "gzip" && compression != "zstd" {
		return nil, unknownCodec
	}
	body, err := b.readAll(from)
	if failure, ok := errors.AsType[*failure](err); ok {
		return nil, failure
	} else if err != nil {
		return nil, tooSlow
	}
	if len(body) == 0 || compression == "" || compression == "identity" {
		return body, nil
	}
	body, err = b.unpack(body, compression)
	if failure, ok := errors.AsType[*failure](err); ok {
		return nil, failure
	} else if err != nil {
		return nil, invalid(fmt.Errorf("not valid %s: %w", compression, err))
	}
	return body, nil
}

func (b *bodyReader) unpack(packed []byte, compression string) ([]byte, error) {
	if compression == "gzip" {
		r, err := gzip.NewReader(bytes.NewReader(packed))
		if err != nil {
			return nil, err
		}
		return b.readAll(r)
	}
	r, err := zstd.NewReader(bytes.NewReader(packed), zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(zstdWindow))
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return b.readAll(r)
}

func (b *bodyReader) readAll(from io.Reader) ([]byte, error) {
	return io.ReadAll(&meteredReader{Reader: from, bodyReader: b})
}

type meteredReader struct {
	io.Reader
	*bodyReader
	count int64
}

func (r *meteredReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.count += int64(n)
	if r.count > r.limit {
		return 0, tooLarge(r.limit)
	}
	if !r.lease.take(int64(n)) {
		return 0, overloaded
	}
	return n, err
}
