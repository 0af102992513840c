#version 450
#extension GL_EXT_buffer_reference : require

// Reads through a device address, as Arrow carries it, and writes through a bound VkBuffer.
layout(local_size_x = 64) in;
layout(buffer_reference, buffer_reference_align = 4) readonly buffer Column { int rows[]; };
layout(push_constant) uniform Arguments { Column source; };
layout(binding = 0) writeonly buffer Target { int target[]; };

void main() { target[gl_GlobalInvocationID.x] = 3 * source.rows[gl_GlobalInvocationID.x]; }
