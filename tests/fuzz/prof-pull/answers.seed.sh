#!/usr/bin/env bash
set -e
/usr/bin/python3 - <<-'END'
	from struct import pack

	def texts(*values):
	    return b''.join(bytes([len(value)]) + value for value in values)

	def array(*values):
	    return bytes([len(values)]) + texts(*values)

	def context(number):
	    return (pack('<Q', number) + texts(b'nanoseconds') + b'\1' + texts(b'cpu-clock', b'app') + b'\1' +
	            texts(b'read') + b'\0' + array(b'key') + array(b'value') + texts(b'perf') +
	            pack('<QQ', 99, 10101010) + texts(b'host', b'host') + pack('<IIBd', 1000, 1060, 0, 5e8))

	def total(second, number, stack):
	    return pack('<I', second) + texts(b'host') + pack('<iQQQQ', 7, number, stack, 3, 30303030)

	def frame(number):
	    return (pack('<QBBQQ', number, 0, 0, 0x1010, 0x1000) + texts(b'/app') + b'\0' + texts(b'\xab' * 20) +
	            pack('<QqBQQQ', 0, 0, 3, 0x1000, 0x1000, 0) + array(b'main') + array(b'') + array(b'app.c') +
	            pack('<BIBI', 1, 12, 1, 10))

	answers = [context(1) + context(2), total(0, 1, 1) + total(10, 2, 2), pack('<QBQQ', 1, 2, 1, 2), frame(1)]
	whole = b''.join(pack('<H', len(answer)) + answer for answer in answers)
	open('untimed', 'wb').write(whole)
	open('timed', 'wb').write(whole + b'\1')
END
