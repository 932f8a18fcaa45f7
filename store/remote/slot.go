package remote

// neighbour returns a name that shares a cluster slot with key. It begins with key
// and suffix, so that an ACL's pattern for a prefix of key covers it too. The
// suffix must have no braces.
func neighbour(key, suffix string) string {
	// If key has a hash tag, any ending will do. If not, the slot comes from the
	// checksum, which two last bytes can bring back to key's.
	want := crc16(key)
	for range 16 { // undoes the shifts that those two bytes will cause
		want = (want^want&1*crcPolynomial)>>1 | want<<15
	}
	for name := key + suffix; ; name += "-" {
		ending := crc16(name) ^ want
		if high, low := byte(ending>>8), byte(ending); high != '}' && low != '}' {
			return name + string([]byte{high, low})
		}
	}
}

const crcPolynomial = 0x1021

// crc16 is a cluster's checksum, CRC-16/XMODEM.
func crc16(text string) (sum uint16) {
	for i := range len(text) {
		sum ^= uint16(text[i]) << 8
		for range 8 {
			sum = sum<<1 ^ sum>>15*crcPolynomial
		}
	}
	return sum
}
