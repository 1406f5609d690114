/** RFC 2268's PITABLE. */
const PI = Buffer.from(
  "2Xj5xBndte0o6f15SqDYncZ+N4MrdlOOYkxkiESL+6IXmln1h7NPE2FFbY0JgX0yvY9A64a3ewvwlSEiXGtOglTW" +
    "ZZPOYLIcc1bAFKeM8dwSdcofO77k0UI91DCjPLYmb78O2kZpB1cn8h2bvJRDA/gRx/aQ7z7nBsPVL8hmHtcI6Ore" +
    "gFLu94Sqcqw1TWoqlhrScVoVSXRLn9BeBBik7MLgQW4PUcvMJJGvUKH0cDmZfDqFI7i0evwCNlslVZcxLV36mOOK" +
    "kq4F3ykQZ2y6ydMA5s/hnqgsYxYBP1jiiakNODQbqzP/sLtIDF+5sc0uxfPbR+WlnHcKpiBo/n/BrQ==",
  "base64",
);
const SHIFTS = [1, 2, 3, 5];

/**
 * RC2 in CBC mode, with all key bits effective. Java 8 and OpenSSL 1 encrypt a keystore's certificates with it, and no
 * runtime supports it any more. The padding is not removed.
 */
export function decryptRc2(key: Buffer, iv: Buffer, data: Buffer): Buffer {
  const schedule = expand(key);
  const keyWord = (index: number) => schedule.readUInt16LE(2 * index);
  const previous = Buffer.concat([iv, data]);
  const output = Buffer.from(data);
  for (let block = 0; block < data.length; block += 8) {
    const word = (index: number) => output.readUInt16LE(block + 2 * (index & 3));
    const set = (index: number, value: number) => output.writeUInt16LE(value & 0xffff, block + 2 * (index & 3));
    for (let step = 63; step >= 0; step--) {
      const shift = SHIFTS[step & 3] as number;
      const rotated = (word(step) >> shift) | (word(step) << (16 - shift));
      set(step, rotated - keyWord(step) - (word(step - 1) & word(step - 2)) - (~word(step - 1) & word(step - 3)));
      if (step !== 44 && step !== 20) continue;
      for (let index = 3; index >= 0; index--) set(index, word(index) - keyWord(word(index - 1) & 63));
    }
    for (let index = 0; index < 4; index++) set(index, word(index) ^ previous.readUInt16LE(block + 2 * index));
  }
  return output;
}

function expand(key: Buffer): Buffer {
  const bytes = Buffer.concat([key], 128);
  const byte = (at: number) => bytes[at] ?? 0;
  for (let at = key.length; at < 128; at++) bytes[at] = PI.readUInt8((byte(at - 1) + byte(at - key.length)) & 0xff);
  const last = 128 - key.length;
  bytes[last] = PI.readUInt8(byte(last));
  for (let at = last - 1; at >= 0; at--) bytes[at] = PI.readUInt8(byte(at + 1) ^ byte(at + key.length));
  return bytes;
}
