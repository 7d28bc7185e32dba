package otlp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/klauspost/compress/zstd"
)

// A RecordError costs one record of a File. Reading can go on.
type RecordError struct{ error }

var errCut = RecordError{errors.New("the file ends in the middle of this record")}

// Is lets a follower tell a record that is still being written from a broken one.
func (e RecordError) Is(target error) bool {
	return e == errCut && errors.Is(target, io.ErrUnexpectedEOF)
}

// A File reads the requests of a binary file one at a time. A file of bare protobuf is read a
// resource at a time, since each is a request in itself; so requests joined with cat work too.
type File struct {
	// Offset is where the latest record began.
	Offset int64

	r        *bufio.Reader
	limit    int
	framed   bool
	next     int64
	record   bytes.Buffer
	unpacker *zstd.Decoder
	unpacked []byte
}

// NewFile reads a file that MatchHead has accepted. No record may exceed limit bytes, packed or not.
func NewFile(r io.Reader, limit int) *File {
	f := &File{r: bufio.NewReader(r), limit: limit}
	first, _ := f.r.Peek(1) // Next meets the error again.
	f.framed = len(first) > 0 && first[0] != resourceTag
	return f
}

// Close releases the decompressor.
func (f *File) Close() {
	if f.unpacker != nil {
		f.unpacker.Close()
	}
}

// Next returns the next request, or io.EOF. Only after a RecordError may it be called again.
func (f *File) Next() (Export, error) {
	record, err := f.read()
	if err != nil {
		return Export{}, err
	}
	if bytes.HasPrefix(record, zstdMagic) {
		record, err = f.unpack(record)
		if err != nil {
			return Export{}, RecordError{err}
		}
	}
	var export Export
	switch signal := ProtoSignal(record); {
	case bytes.HasPrefix(record, []byte("{")):
		export, err = DecodeJSON(NoSignal, record)
	case signal == NoSignal:
		export, err = DecodeProto(Traces, record) // It is empty or broken, and pdata can tell which.
	default:
		export, err = DecodeProto(signal, record)
	}
	if err != nil {
		return Export{}, RecordError{err}
	}
	return export, nil
}

func (f *File) read() ([]byte, error) {
	f.Offset = f.next
	f.record.Reset()
	length, err := f.header()
	if err != nil {
		return nil, err
	}
	f.next += length
	to := io.Writer(&f.record) // It grows with what arrives, not with what the header claims.
	if length > int64(f.limit) {
		to = io.Discard
	}
	switch _, err := io.CopyN(to, f.r, length); {
	case errors.Is(err, io.EOF):
		return nil, errCut
	case err != nil:
		return nil, err
	case length > int64(f.limit):
		return nil, RecordError{f.tooLarge()}
	}
	return f.record.Bytes(), nil
}

// header consumes what stands before a record's content, and returns the length of that.
func (f *File) header() (int64, error) {
	head, err := f.r.Peek(frameHeaderBytes)
	if !f.framed {
		head, err = f.r.Peek(1 + binary.MaxVarintLen32)
	}
	if len(head) == 0 || err != nil && !errors.Is(err, io.EOF) {
		return 0, err
	}
	var length uint64
	size := 0
	if f.framed && len(head) == frameHeaderBytes {
		length, size = uint64(binary.BigEndian.Uint32(head)), frameHeaderBytes
	} else if !f.framed && head[0] == resourceTag {
		var n int
		length, n = binary.Uvarint(head[1:])
		if n > 0 && length <= math.MaxInt32 {
			size = 1 + n
			f.record.Write(head[:size])
		}
	}
	if size == 0 && err == nil {
		return 0, fmt.Errorf("not OTLP protobuf from byte %d on", f.next)
	}
	if size == 0 {
		_, _ = f.r.Discard(len(head)) // Peeked bytes can always be discarded.
		return 0, errCut
	}
	f.next += int64(size)
	_, err = f.r.Discard(size)
	return int64(length), err
}

func (f *File) unpack(record []byte) (unpacked []byte, err error) {
	if f.unpacker == nil {
		// The bound covers the window too, which a packer may choose larger than a small limit.
		const usualWindow = 8 << 20
		f.unpacker, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(uint64(max(f.limit, usualWindow))))
		if err != nil {
			return nil, err
		}
	}
	f.unpacked, err = f.unpacker.DecodeAll(record, f.unpacked[:0])
	if errors.Is(err, zstd.ErrDecoderSizeExceeded) || len(f.unpacked) > f.limit {
		return nil, f.tooLarge()
	}
	if err != nil {
		return nil, fmt.Errorf("zstd: %w", err)
	}
	return f.unpacked, nil
}

func (f *File) tooLarge() error {
	return fmt.Errorf("the record is larger than %d bytes; --max-line-bytes raises the limit", f.limit)
}
