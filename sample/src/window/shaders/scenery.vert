attribute vec3 position;
attribute vec3 normal;
attribute vec3 paint;
// Both sets.
attribute vec4 uvs;
// The columns of the instance's matrix.
attribute vec4 side;
attribute vec3 up;
attribute vec3 forward;
attribute vec3 place;

uniform mat4 world_to_clip;
// Linear.
uniform vec3 color;
// Which set of texture coordinates is used, and the least alpha that is drawn.
uniform vec2 sampling;
varying vec2 uv;
varying vec3 world;
varying vec3 facing;
varying vec3 skin;

void main() {
    world = place + mat3(side.xyz, up, forward) * position;
    gl_Position = world_to_clip * vec4(world, 1.0);
    // The cofactors keep a normal upright under any scale. A mirror turns them over.
    mat3 cofactors = mat3(cross(up, forward), cross(forward, side.xyz), cross(side.xyz, up));
    facing = cofactors * normal * sign(dot(cofactors[0], side.xyz));
    uv = mix(uvs.xy, uvs.zw, sampling.x);
    skin = pow(color * paint, vec3(1.0 / 2.2));
}
