uniform mat4 view_to_world;
// The heights of the sea bed and the surface, the distance that one can see, and the time.
uniform vec4 sea;
varying vec3 ray;

void main() {
    vec3 direction = normalize(ray);
    vec3 eye = view_to_world[3].xyz;
    float time = sea.w;
    vec3 color = water(direction);

    float plane = direction.y < 0.0 ? sea.x : sea.y;
    float distance = (plane - eye.y) / direction.y;
    if (distance > 0.0 && distance < sea.z * 8.0) {
        vec2 at = (eye.xz + direction.xz * distance) / sea.z;
        float light = caustics(at * 42.0, time);
        float dunes = 0.85 + 0.15 * sin(at.x * 11.0 + 2.0 * sin(at.y * 7.0));
        vec3 bed = vec3(0.03, 0.19, 0.27) * dunes + vec3(0.08, 0.22, 0.22) * light;
        vec3 surface = vec3(0.2, 0.66, 0.82) + 0.5 * light;
        color = mix(color, direction.y < 0.0 ? bed : surface, exp(-1.1 * distance / sea.z));
    }

    // Shafts of sunlight fan out from a point overhead.
    float angle = atan(direction.x - 0.35 * direction.y, direction.z + 0.2 * direction.y);
    float shafts = sin(angle * 23.0 + time * 0.31) + sin(angle * 37.0 - time * 0.43) + sin(angle * 9.0 + time * 0.2);
    color += vec3(0.09, 0.15, 0.15) * smoothstep(-0.5, 3.0, shafts) * smoothstep(-0.4, 0.35, direction.y);

    // A little noise hides the bands of an eight-bit gradient.
    float noise = fract(sin(dot(direction, vec3(1299.0, 7823.0, 3771.0))) * 43758.5);
    gl_FragColor = vec4(color + (noise - 0.5) / 255.0, 1.0);
}
