attribute vec2 corner;
uniform mat4 view_to_world;
uniform vec2 half_extent;
varying vec3 ray;

void main() {
    ray = (view_to_world * vec4(corner * half_extent, -1.0, 0.0)).xyz;
    gl_Position = vec4(corner, 0.0, 1.0);
}
