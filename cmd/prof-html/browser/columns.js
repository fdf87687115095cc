// Unpacks the lists of numbers that columns.c has packed.

/** @typedef {[count: number, width: number, text: string]} PackedColumn */

/** @type {(text: string) => Promise<Uint8Array>} */
async function inflate(text) {
	const binary = atob(text), bytes = new Uint8Array(binary.length);
	for (let i = 0; i < binary.length; i++)
		bytes[i] = binary.charCodeAt(i);
	// TypeScript 4 does not know this class.
	const decompressor = new (/** @type {any} */ (window).DecompressionStream)('deflate');
	const stream = /** @type {ReadableStream} */ (new Response(bytes).body).pipeThrough(decompressor);
	return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** @typedef {Int32Array | Float64Array} Column */

/** @type {(column: PackedColumn) => Promise<Column>} */
async function unpackColumn([count, width, text]) {
	const planes = await inflate(text), numbers = width < 4 ? new Int32Array(count) : new Float64Array(count);
	for (let plane = 0; plane < width; plane++) {
		const bytes = planes.subarray(plane * count), scale = 256 ** plane;
		for (let i = 0; i < count; i++)
			numbers[i] += bytes[i] * scale;
	}
	return numbers;
}

/** @type {(packed: Record<string, PackedColumn>) => Promise<Record<string, Column>>} */
export async function unpackColumns(packed) {
	return Object.fromEntries(await Promise.all(
		Object.entries(packed).map(async ([key, column]) => [key, await unpackColumn(column)])));
}
