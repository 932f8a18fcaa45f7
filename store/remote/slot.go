package remote

// absentNeighbour returns the name of a key that does not exist and shares a
// cluster slot with key. It begins with key, so that an ACL's pattern for the one
// covers the other.
func absentNeighbour(key string) string {
	// If key has a hash tag, any ending will do. If not, the slot comes from the
	// checksum, which two last bytes can bring back to key's.
	want := crc16(0, key)
	for name := key + rest; ; name += "-" {
		sum := crc16(0, name)
		for last := range 1 << 16 {
			ending := [2]byte{byte(last >> 8), byte(last)}
			if crc16(sum, string(ending[:])) == want && ending[0] != '}' && ending[1] != '}' {
				return name + string(ending[:])
			}
		}
	}
}

// crc16 continues a cluster's checksum, CRC-16/XMODEM, over text.
func crc16(sum uint16, text string) uint16 {
	for i := range len(text) {
		sum ^= uint16(text[i]) << 8
		for range 8 {
			sum = sum<<1 ^ sum>>15*0x1021
		}
	}
	return sum
}
